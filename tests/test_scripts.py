"""Which files an allow is bound to."""

import shlex

import pytest

from signoff.client.command import describe_command


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    (tmp_path / "sub").mkdir()
    for name in ("job", "job.py", "sh", "sub/inner", "sub/python3.12", "app.log"):
        (tmp_path / name).write_text("data" if name == "app.log" else "#!/bin/sh\n")
        (tmp_path / name).chmod(0o755)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(tmp_path / "sub"))
    return tmp_path


@pytest.mark.parametrize(
    ("command", "bound"),
    [
        ("sh job app.log", ["job"]),
        ("sudo -u x bash -e job", ["job"]),
        ("env A=1 ./job app.log", ["job"]),
        ("sub/python3.12 job.py", ["job.py", "sub/python3.12"]),
        ("sh -c 'cd sub && sh inner'", ["sub/inner"]),
        ("""sh -c 'true; bash -ec "sh job"'""", ["job"]),
        ("sh -c 'echo $(. ./job) `sh sub/inner`'", ["job", "sub/inner"]),
        ("sh -c 'sh < job'", ["job"]),
        ("""sh -c "# let's go\nsh job" """, ["job"]),
        ("""sh -c "cat > x <<E\nit's sh job.py\nE\nsh job" """, ["job"]),
        ("sh -c 'bash <<E\nsh job\nE'", ["job"]),
        ("sh -c 'cat job | sh'", ["job"]),
        ("sh -c 'inner now'", ["sub/inner"]),
        ("uv run job.py app.log", ["job.py"]),
        ("sh -c 'wc -l app.log'", []),
        ("python3 -m json.tool app.log", []),
        ("cat job app.log " + "x" * 5000, []),
    ],
    ids=lambda value: str(value)[:40],
)
def test_scripts_are_bound_and_data_is_not(folder, command, bound):
    assert list(describe_command(shlex.split(command), None, {}).files or ()) == [str(folder / name) for name in bound]


def test_any_number_of_scripts_is_bound(folder):
    argv = ["python", *(f"{number:03}.py" for number in range(150))]
    for name in argv[1:]:
        (folder / name).touch()
    before = describe_command(argv, None, {}).files
    (folder / "149.py").write_text("changed")
    assert (len(before), describe_command(argv, None, {}).files == before) == (21, False)
