"""A grant covers what its sentence says: no more, and no less."""

import json

import pytest

from tests.support.coder import git, write
from tests.support.rig import on_both_databases

PROTECTED = """.env .env.production .git/hooks/pre-commit .claude/settings.json .Claude/Settings.local.json .mcp.json
    .codex/hooks.json .gemini/settings.json .cursor/hooks.json .github/workflows/ci.yml .gitlab-ci.yml src/server.key"""


def edit(path):
    return {"file_path": str(path), "old_string": "a", "new_string": "b"}


async def test_a_tool_stays_in_the_project_with_its_subfolders_and_worktrees(rig, coder):
    git(coder.project, "init")
    git(coder.project, "commit", "--allow-empty", "-m", "start")
    inner, outer = coder.project / ".claude/worktrees/fix", coder.home / "fix-2"
    for worktree in (inner, outer):
        git(coder.project, "worktree", "add", worktree)
    write(coder.home, {"shop/src/a.py": "", "other/.git": f"gitdir: {coder.project}/.git/worktrees/fix"})
    (coder.project / "link").symlink_to(coder.home)
    call = await coder.call("Edit", edit("a.py"), cwd=coder.project / "src")
    assert call.card["offers"][1] == {"id": "tool", "text": "Use Edit with any arguments, in shop"}
    await call.grant("tool")

    for folder in (coder.project, coder.project / "src", inner, outer):
        assert not await coder.is_asked(coder.call("Edit", edit(folder / "new/.env.example"), cwd=folder))
    outside = ["~/.ssh/config", "../.zshrc", "../shop-2/a.py", "link/notes", "link/shop/../x", " ../x"]
    for path in (*outside, rig.state.path / "rules.toml", *PROTECTED.split(), inner / ".claude/settings.json"):
        assert [o["id"] for o in (await coder.card(coder.call("Edit", edit(path))))["offers"]] == ["exact"], path
    assert await coder.is_asked(coder.call("Edit", edit("a.py"), cwd=coder.home / "other"))
    assert await coder.is_asked(coder.call("Edit", {"unheard_of": "~/.zshrc"}))


async def test_the_home_folder_is_never_a_project(coder):
    (coder.home / ".git").mkdir()
    (coder.home / "plain").mkdir()
    assert (await coder.card(coder.call("Edit", edit("a"), cwd=coder.home)))["offers"][-1]["id"] == "exact"
    card = await coder.card(coder.call("Edit", edit("a"), cwd=coder.home / "plain"))
    assert card["offers"][1]["text"].endswith("in plain")


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("NotebookEdit", '{"notebook_path": "PATH", "new_source": ""}'),
        ("Read", '{"file_path": "PATH"}'),
        ("Glob", '{"pattern": "PATH"}'),
        ("apply_patch", '{"command": "*** Begin Patch\\n*** Update File: a\\n*** Move to: PATH\\n*** End Patch"}'),
        ("mcp__files__move", '{"moves": [{"targetPath": "PATH"}], "route": "/v1/users"}'),
    ],
    ids=lambda value: value[:16],
)
async def test_every_tool_that_names_files_is_held_to_the_project(coder, tool, arguments):
    def call(path):
        return coder.call(tool, json.loads(arguments.replace("PATH", path)))

    await (await call("a.py")).grant("tool")
    assert [await coder.is_asked(call(path)) for path in ("src/b.py", "../b.py", ".env")] == [False, True, True]


@on_both_databases
async def test_a_fetch_tool_stays_with_its_host(coder, admin):
    def fetch(url):
        return coder.call("WebFetch", {"url": url, "prompt": "Compare it with https://other.example"})

    call = await fetch("https://docs.example.com/a")
    assert call.card["offers"][-1]["text"] == "Use WebFetch for docs.example.com, in shop"
    await call.grant("tool")
    assert not await coder.is_asked(fetch("https://DOCS.example.com/b?c"))
    for host in (
        "evil.example",
        "docs.example.com.evil.example",
        "docs.example.com:8443",
        "docs.example.com@evil.example",
    ):
        assert await coder.is_asked(fetch(f"https://{host}/")), host
    for url in ("https://evil.example\\@docs.example.com/", "file:///etc/passwd", ""):
        assert await coder.is_asked(fetch(url)), url
    assert (await admin.call("grant.list"))["items"][0]["hosts"] == ["docs.example.com"]


async def test_a_prefix_covers_any_arguments_but_no_flag_and_nothing_else_that_runs(coder):
    write(coder.project, dict.fromkeys(["node", "config", "debug", "src/main/java/A.java", "--output=x"], ""))
    for command, prefix in {"git push origin a": "git push", "git add a": "git add", "ls a": "ls"}.items():
        await (await coder.run(command)).grant(f"prefix:{prefix}")
    covered = [
        "git push -u origin b",
        "git add src/main/java",
        "git add node",
        "ls config",
        "ls debug",
        "ls -R s*",
        "nice git push",
    ]
    for command in covered:
        assert not await coder.is_asked(coder.run(command)), command
    pushes = ["--force origin main", "origin +main", "--forc", "-uf", "origin :main", "--receive-pack=x", "$ARGS", "*"]
    others = ["A=1 git push", "git -c a=b push", "cd .. && git push", "git add .env", "ls ~/.ssh", "ls > x", "ls; halt"]
    for command in (*(f"git push {words}" for words in pushes), *others):
        assert await coder.is_asked(coder.run(command)), command


async def test_a_prefix_covers_no_path_elsewhere_that_its_program_might_write(coder):
    for prefix in ("eslint", "make test", "scp"):
        await (await coder.run(f"{prefix} lint docs")).grant(f"prefix:{prefix}")
    for command in ("eslint src /tmp/x --route /v1/users", "make test -C app", "scp a b"):
        assert not await coder.is_asked(coder.run(command)), command
    for command in ("eslint ~/other", "eslint --output-file=/etc/x", "make test -C ../other", "scp a host:b"):
        assert await coder.is_asked(coder.run(command)), command
    await (await coder.run("eslint ../other")).grant("prefix:eslint ../other")
    assert not await coder.is_asked(coder.run("eslint ../other --fix"))


async def test_a_prefix_of_sed_covers_printing_lines_and_no_other_code(coder):
    await (await coder.run("sed -n 1,20p a")).grant("prefix:sed")
    assert not await coder.is_asked(coder.run("sed -n '5p;10,$p' b"))
    for words in ("'1p;w x' a", "'1e id' a", "-e 1p -e 'r .env' a", "-n 1p .env"):
        assert await coder.is_asked(coder.run(f"sed {words}")), words


async def test_a_flagged_request_has_only_an_exact_grant(coder):
    call = await coder.run("git push --force origin a")
    assert call.offers == ["exact"]
    await call.grant()
    assert [await coder.is_asked(coder.run(f"git push --force origin {name}")) for name in "ab"] == [False, True]


async def test_a_prefix_holds_its_program_and_its_script_to_their_content(coder, monkeypatch):
    write(coder.project, {"seed.py": "", "bin/other": "#!/bin/sh"})
    monkeypatch.setenv("PATH", f"{coder.project}/bin:/bin")
    call = await coder.run("python seed.py a")
    assert call.offers == ["exact", "commands", "level:run"]
    await call.grant("prefix:python seed.py")
    await (await coder.run("ls a")).grant("prefix:ls")
    assert not await coder.is_asked(coder.run("python seed.py --dry-run"))
    write(coder.project, {"seed.py": "changed", "bin/ls": "#!/bin/sh"})
    assert [await coder.is_asked(coder.run(command)) for command in ("python seed.py a", "ls a")] == [True, True]


@on_both_databases
async def test_the_environment_counts_and_its_noise_costs_one_tap_once(coder, admin, monkeypatch):
    monkeypatch.setenv("AWS_PROFILE", "dev")
    await (await coder.run("aws s3 ls")).grant("commands")
    await (await coder.run("uptime")).grant()
    for name in (
        "TERM_SESSION_ID",
        "TMUX_PANE",
        "SSH_AUTH_SOCK",
        "VSCODE_PID",
        "LANG",
        "CLAUDE_CODE_SSE_PORT",
        "GITHUB_RUN_ID",
    ):
        monkeypatch.setenv(name, "new")
    assert not await coder.is_asked(coder.run("aws s3 ls x"))

    monkeypatch.setenv("UNHEARD_OF", "1")
    call = await coder.run("aws s3 ls")
    assert (call.card["changedVariables"], call.offers[1]) == (["UNHEARD_OF"], "variables")
    await call.grant("variables")
    monkeypatch.setenv("UNHEARD_OF", "2")
    assert not await coder.is_asked(coder.run("uptime"))
    monkeypatch.setenv("AWS_PROFILE", "production")
    assert (await coder.card(coder.run("aws s3 ls")))["changedVariables"] == ["AWS_PROFILE"]
    monkeypatch.delenv("AWS_PROFILE")
    assert (await coder.card(coder.run("aws s3 ls")))["changedVariables"] == ["AWS_PROFILE"]


async def test_codex_is_held_to_the_host_in_its_description(coder):
    def call(description):
        return coder.call("Bash", {"command": "npm ci", "description": description}, host="codex")

    await (await call("network-access https://a.example:443")).grant()
    assert not await coder.is_asked(call("network-access https://a.example:443"))
    assert "b.example" in (await coder.card(call("network-access https://b.example:443")))["options"]


@on_both_databases
async def test_giving_a_grant_twice_makes_one_that_keeps_its_uses(coder, admin):
    first, second = await coder.run("uptime"), await coder.run("uptime")
    await first.grant()
    await coder.run("uptime")
    [used] = (await admin.call("grant.list"))["items"]
    await second.grant()
    [again] = (await admin.call("grant.list"))["items"]
    assert (again["approvalId"], again["uses"], again["lastUsedAtMs"]) == (second.id, 1, used["lastUsedAtMs"])


async def test_a_use_names_its_grant_and_never_reads_as_a_persons_answer(coder, admin):
    await (await coder.run("ls a")).grant("prefix:ls")
    await coder.run("ls b")
    items = {item["presentation"]["commandText"]: item for item in (await admin.call("approval.history"))["items"]}
    given, used = items["ls a"], items["ls b"]
    assert (given["resolver"]["kind"], given["resolver"]["name"]) == ("token", "admin")
    assert used["resolver"] == {"kind": "system", "name": f"grant {given['grantId']}, from admin"}
    assert used["grantText"] == given["grantText"]
    assert used["grantText"].startswith(f"ls … (any arguments), anywhere in {coder.project} on ")
    assert 'reason="grant"' in await admin.call("gateway.metrics")
