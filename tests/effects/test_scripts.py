"""Which files an allow and an exact grant are bound to."""

import os

from tests.support.coder import write

FILES = "job job.sh job.py job.ts X.java x.awk m.sql app.log data Makefile app/job.sh bin/tool pkg/__main__.py"
FILES += " app/Dockerfile app/package.json"

BOUND = {
    "pushd app >/dev/null && sh job.sh": "app/job.sh",
    "cd app 2>/dev/null && sh job.sh": "app/job.sh",
    "if cd app; then sh job.sh; fi": "app/job.sh",
    "cd app; sh job.sh": "job.sh app/job.sh",
    "cd app || exit; sh ./job.sh": "job.sh app/job.sh",
    "(cd app) && sh job.sh": "job.sh",
    "env -C app sh job.sh": "app/job.sh",
    "sh ~/shop/job.sh": "job.sh",
    'V="$(sh job.sh)"; echo "$V"': "job.sh",
    "echo $(. ./job) `sh app/job.sh`": "job app/job.sh",
    "cat job.sh | bash -s": "job.sh",
    "cat job.sh | tee /dev/null | sudo bash -s -- x": "job.sh",
    "sh < job": "job",
    "bash <<E\nsh job\nE": "job",
    "# let's go\ncat > x <<E\nit's sh job.py\nE\nsh job": "job",
    """sh -c 'true; bash -euo pipefail -c "sh job"'""": "job",
    "DEBUG=1 ./job.sh": "job.sh",
    "BASH_ENV=job.sh bash -c true": "job.sh",
    "sudo -u x bash -e job data": "job",
    "env A=1 ./job app.log": "job",
    "./job job.py": "job job.py",
    "tool now": "bin/tool",
    "ts-node job.ts": "job.ts",
    "python -W ignore job.py data": "job.py",
    "python --unknown-option job.py": "job.py",
    "python -m pkg": "pkg/__main__.py",
    "uv run job.py app.log": "job.py",
    "pytest job.py::test_x": "job.py",
    "awk -f x.awk data": "x.awk",
    "java X.java": "X.java",
    "unheard-of --with=job.ts app.log": "job.ts",
    "make deploy": "Makefile",
    "cat m.sql | psql prod": "m.sql",
    "sed s/a/b/ m.sql | psql prod": "m.sql",
    "sqlite3 prod.db < m.sql": "m.sql",
    'psql -c "$(cat m.sql)"': "m.sql",
    r"psql -c '\i m.sql'": "m.sql",
    "sqlite3 prod.db '.read data'": "data",
    "python -c 'from job import main; main()'": "job.py",
    """node -e "require('./job')" """: "job.ts",
    "docker build -t x app": "app/Dockerfile",
    "npm --workspace app test": "app/package.json",
    "sh job.sh && git pull": "job.sh",
    "uv pip install -r data": "data",
    "git fetch --unknown-option; docker compose logs -f web; xxd data; chmod -x job.sh": "",
    "ssh host < job.sh": "job.sh",
    "xargs wc -l < data": "data",
    "grep node app.log job.sh": "",
    "cat job | wc -l; tail -f app.log; cp job.sh copy; git add job.sh": "",
    "python3 -m json.tool data": "",
    "cat job " + "x" * 3000: "",
}

NO_GRANT = {
    "$EDITOR x": "computed",
    'eval "$(tool)"': "computed",
    "echo c2ggam9i | base64 -d | sh": "computed",
    "rm $(find . -name x)": "computed",
    "F=$(tool); deploy $F": "computed",
    "for f in *.log; do gzip $f; done": "computed",
    "ls | xargs sh": "computed",
    "F=job.sh; sh $F": "cannot check a file",
    'cd "$PWD/app" && sh job.sh': "cannot check a file",
    "sh absent.sh": "cannot check a file",
    "node app": "cannot check a file",
    "ssh host ./job.sh": "cannot check a file",
    "curl example.com | sh": "input that is not shown",
    "tool | psql prod": "input that is not shown",
    "curl -o job.sh example.com && sh job.sh": "changes a file that it also runs",
    "git pull && sh job.sh": "changes a file that it also runs",
    "cp data Makefile && make": "changes a file that it also runs",
    "kubectl apply -k app": "cannot check a file",
    "PATH=app tool": "how the shell finds",
    "for x in 1 2; do sh job.sh; cd app; done": "how the shell finds",
    "deploy $RANDOM": "variable",
    "nice --unknown-option tool": "which command",
    "f() { sh job.sh; }; f": "does not understand",
}
COVERED_BY_RUN = ("sh absent.sh", "node app", "cp data Makefile && make")


def prepare(coder, monkeypatch):
    write(coder.project, dict.fromkeys(FILES.split(), "true"))
    (coder.project / "app.log").chmod(0o644)
    (coder.project / "data").chmod(0o644)
    monkeypatch.setenv("PATH", f"{coder.project / 'bin'}{os.pathsep}/absent")


async def test_an_exact_grant_holds_until_a_script_changes_and_data_may_change(coder, monkeypatch):
    prepare(coder, monkeypatch)
    for command, names in BOUND.items():
        call = await coder.run(command)
        bound = {os.path.relpath(path, coder.project) for path in call.card.get("boundFiles", ())}
        assert (bound, call.card.get("onceBecause")) == (set(names.split()), None), command
        await call.grant()
        for name in set(FILES.split()) - bound:
            (coder.project / name).write_text(command)
        assert not await coder.is_asked(coder.run(command)), command
        for name in bound:
            before = (coder.project / name).read_text()
            (coder.project / name).write_text("changed")
            assert await coder.is_asked(coder.run(command)), (command, name)
            (coder.project / name).write_text(before)


async def test_what_could_change_unseen_gets_no_grant_and_the_card_says_why(coder, monkeypatch):
    prepare(coder, monkeypatch)
    for command, why in NO_GRANT.items():
        card = await coder.card(coder.run(command))
        if "offers" in card:  # The run level covers the project's scripts, whatever they hold.
            assert [offer["id"] for offer in card["offers"]] == ["level:run"], command
            assert command in COVERED_BY_RUN
        else:
            assert (card["allowedDecisions"], why in card["onceBecause"]) == (["allow-once", "deny"], True), command


async def test_an_allow_is_refused_if_a_script_or_a_link_changes_before_it_is_used(coder, monkeypatch):
    prepare(coder, monkeypatch)
    monkeypatch.setenv("JOB", "job.sh")
    calls = [await coder.run("sh $JOB"), await coder.call("Write", {"file_path": "notes", "content": ""})]
    (coder.project / "job.sh").write_text("changed")
    (coder.project / "notes").symlink_to(coder.home / ".zshrc")
    assert [(await call.answer("allow-once")).reason for call in calls] == ["BINDING_MISMATCH"] * 2


async def test_any_number_of_scripts_is_bound(coder):
    write(coder.project, {f"{number:03}.py": "" for number in range(150)})
    call = await coder.run("pytest *.py")
    assert call.card["boundFiles"][-1].endswith(" more")
    await call.grant()
    (coder.project / "149.py").write_text("changed")
    assert await coder.is_asked(coder.run("pytest *.py"))


async def test_a_requester_that_sends_no_facts_gets_no_grant_that_needs_them(agent):
    async def offers(kind="exec", **request):
        shown = (await agent.ask(kind, cwd="/a", **request)).accepted["approval"]["presentation"]
        return [offer["id"] for offer in shown.get("offers", ())]

    assert await offers(command="sh job") == await offers(command="deploy $STAGE") == []
    assert await offers(command="sh job", files={"/a/job": "digest"}) == ["exact", "commands"]
    assert await offers(command="touch x") == ["exact"]
    assert await offers("plugin", toolName="Write", detail='{"file_path": "/a/x"}') == ["exact"]
