"""A request passes when every part is covered, by any mix of grants."""

from tests.support.coder import git, write
from tests.support.rig import on_both_databases
from tests.support.wire import refusal


async def passing(coder, *commands, **options):
    return [command for command in commands if not await coder.is_asked(coder.run(command, **options))]


async def test_nothing_is_automatic_until_someone_says_so(coder):
    assert await passing(coder, "echo hello", "cd . && echo a | head -1", "true", "git status") == []


async def test_the_level_on_offer_is_the_lowest_that_covers_the_request(coder):
    write(coder.project, {"a.py": ""})
    widest = {
        "echo hello": "level:read",
        "git status && git diff 2>&1 | head": "level:read",
        "cat a.py > b.py": "level:edit",
        "cat <<'EOF' > job.py\nprint(1)\nEOF\npython job.py": "level:run",
        "python - <<'EOF'\nprint(1 - 2)\nEOF": "level:run",
        "git push": "commands",
        "cat ../notes": "commands",
        "git push > ../log": "exact",
    }
    for command, offer in widest.items():
        offers = (await coder.card(coder.run(command)))["offers"]
        assert (offers[-1]["id"], len(offers) <= 4) == (offer, True), command
    card = await coder.card(coder.run("pytest"))
    assert "any code that it writes" in card["offers"][-1]["text"]


@on_both_databases
async def test_each_level_covers_those_below_it_in_its_own_project_only(rig, coder, admin, monkeypatch):
    write(coder.home, {"shop/src/a.py": "", "other/a.py": ""})
    commands = ["cd src && cat a.py | head", "rm src/a.py", "pytest -q 2>&1 | tail -5"]
    never = ["git push", "rm -rf src", "cat .env", "cat ../other/a.py", "echo a > ../x", "curl example.com", "unknown"]
    for count, (command, level) in enumerate(zip(commands, ("read", "edit", "run"), strict=True), 1):
        await (await coder.run(command)).grant(f"level:{level}")
        monkeypatch.setenv("AWS_PROFILE", level)
        assert await passing(coder, *commands, *never) == commands[:count]
        assert await coder.is_asked(coder.call("Write", {"file_path": "b.py", "content": ""})) == (level == "read")
    assert not await coder.is_asked(coder.call("Read", {"file_path": "src/a.py"}))
    assert await passing(coder, "cat a.py", cwd=coder.home / "other") == []
    assert await coder.is_asked(coder.call("Bash", {"command": "pytest", "dangerouslyDisableSandbox": True}))
    assert not await coder.is_asked(coder.call("Bash", {"command": "pytest", "run_in_background": True}))
    assert all(grant["uses"] and grant["lastUsedAtMs"] for grant in (await admin.call("grant.list"))["items"][:1])


async def test_a_level_holds_in_the_projects_worktrees(coder):
    git(coder.project, "init")
    git(coder.project, "commit", "--allow-empty", "-m", "start")
    git(coder.project, "worktree", "add", worktree := coder.project / ".claude/worktrees/fix")
    await (await coder.run("pytest")).grant("level:run")
    assert await passing(coder, "touch a && pytest", cwd=worktree) == ["touch a && pytest"]


@on_both_databases
async def test_a_chain_is_offered_only_its_new_parts_and_the_card_says_which(coder, admin):
    write(coder.project, {"src/a.py": ""})
    await (await coder.run("pytest")).grant("level:run")
    command = "git add . && git push && gh pr create --fill | tail -1"
    call = await coder.run(command)
    assert [(command[slice(*part["span"])], part.get("coveredBy")) for part in call.card["parts"]] == [
        ("git add .", "the run level"),
        ("git push", None),
        ("gh pr create --fill", None),
    ]
    assert call.card["offers"][1:] == [
        {"id": "commands", "text": "Run git push and gh pr create with any arguments, in shop"}
    ]
    await call.grant("commands")

    covered = ["cd src && git push origin a 2>&1", "gh pr create -t \"$(cat <<'EOF'\na\nEOF\n)\"", "pytest && git push"]
    asked = ["git push --force", "gh pr merge 1", "git push; unknown", "cd .. && git push", "cd /tmp/x && git push"]
    # The run level covers an assignment, which must not then steer a command that only a prefix covers.
    asked += ["GIT_SSH_COMMAND=x git push", "export GH_HOST=x; gh pr create", ". ./src/a.py && git push"]
    assert await passing(coder, *covered, *asked) == covered
    used = next(item for item in (await admin.call("approval.history"))["items"] if "; " in item.get("grantText", ""))
    assert "git push … (any arguments), anywhere in" in used["grantText"]


async def test_a_script_that_another_part_rewrites_is_not_covered_by_its_prefix(coder):
    write(coder.project, {"seed.py": "", "other.py": "1"})
    await (await coder.run("python seed.py")).grant("commands")
    await (await coder.run("touch a")).grant("level:edit")
    commands = ["touch a && python seed.py", "cat other.py > seed.py && python seed.py"]
    assert await passing(coder, *commands) == commands[:1]


async def test_a_parts_label_holds_nothing_that_is_masked(coder):
    await (await coder.run("git status")).grant("level:read")
    card = await coder.card(coder.run("git status && mysql -phunter2hunter2 && sshpass -p Xk29dLq7 true"))
    assert card["parts"]
    assert [secret for secret in ("hunter2", "Xk29dLq7") if secret in str(card)] == []


async def test_a_password_that_is_also_a_name_in_the_command_stays_masked(coder, admin):
    await (await coder.run("git status")).grant("level:read")
    command = "git status && sshpass -p deploy ssh deploy@host"
    assert [part["label"] for part in (await coder.card(coder.run(command)))["parts"]] == ["git status", "sshpass -p"]
    explained = await admin.call("rule.explain", requester="coder", exec={"command": command})
    assert explained["parts"][1]["text"] == "sshpass -p …"


async def test_a_parts_span_is_all_that_was_written_for_it(coder):
    await (await coder.run("git status")).grant("level:read")
    command = """ls; A=1 B='a b' 'unknown' "c d" 2>> 'e f'; sh -c 'ls "g" >"h"'"""
    spans = [command[slice(*part["span"])] for part in (await coder.card(coder.run(command)))["parts"]]
    assert spans == ["ls", "A=1", "B='a b'", "2>> 'e f'", "'unknown' \"c d\"", '>"h"', 'ls "g"']


async def test_a_grant_for_one_task_covers_only_further_tasks_that_the_run_level_does(coder):
    for command in ("make test", "mvn clean"):
        await (await coder.run(command)).grant("commands")
    commands = ["make test lint -j 4", "mvn clean verify", "make test deploy", "mvn clean -q deploy"]
    assert await passing(coder, *commands) == commands[:2]
    await (await coder.run("make test deploy")).grant("commands")
    assert await passing(coder, "make test deploy -s", "make test deploy destroy") == ["make test deploy -s"]


async def test_a_level_covers_a_tool_only_with_the_arguments_that_the_agents_own_takes(coder):
    await (await coder.run("touch a")).grant("level:edit")
    patch = "*** Begin Patch\n*** Add File: a\n*** End Patch"
    covered = [
        ("Grep", {"pattern": "a", "glob": "*.{js,ts}", "output_mode": "content", "-n": True}),
        ("Glob", {"pattern": "{src,lib}/**/*.py"}),
        ("MultiEdit", {"file_path": "a", "edits": [{"old_string": "a", "new_string": "/b"}]}),
        ("NotebookEdit", {"notebook_path": "a", "cell_id": "1", "new_source": "a", "edit_mode": "insert"}),
        ("replace", {"file_path": "a", "instruction": "a", "old_string": "a", "new_string": "b"}),
        ("apply_patch", {"command": patch}),
    ]
    asked = [
        ("read", {"url": "https://example.com"}),
        ("read", {"id": 3}),
        ("delete", {"path": "a", "bucket": "live"}),
        ("delete", {"source": "customers"}),
        ("write_file", {"path": "s3://live/a"}),
        ("Write", {"file_path": "$HOME/a"}),
        ("apply_patch", {"command": patch, "workdir": str(coder.home)}),
        ("Glob", {"glob_pattern": "/etc/*"}),
        ("Glob", {"pattern": "{..,src}/*"}),
        ("Grep", {"pattern": "a", "glob": "**/.env*"}),
        ("grep_search", {"pattern": "a", "include_pattern": "*.{pem,key}"}),
    ]
    assert [call for call in covered + asked if not await coder.is_asked(coder.call(*call))] == covered


async def test_a_servers_grant_covers_its_tools_and_no_other_servers(coder):
    call = await coder.call("mcp__tracker__get", {"id": "1"})
    assert call.offers == ["exact", "tool", "server"]
    await call.grant("server")
    calls = {
        "mcp__tracker__update": {"id": "2"},
        "mcp__tracker__attach": {"path": "~/.ssh/id_rsa"},
        "mcp__tracker2__get": {},
        "Write": {"file_path": "a"},
    }
    assert [tool for tool, given in calls.items() if not await coder.is_asked(coder.call(tool, given))] == [*calls][:1]


async def test_a_question_or_a_plan_is_never_granted(coder):
    for tool in ("AskUserQuestion", "ExitPlanMode"):
        assert (await coder.card(coder.call(tool, {"plan": "a"})))["allowedDecisions"] == ["allow-once", "deny"]


async def test_where_only_a_level_is_on_offer_nobody_gives_it_without_naming_it(rig, coder, admin):
    call = await coder.run("echo 1 > job.py && python job.py")
    assert call.offers == ["level:run"]
    assert "not on offer" in str(await refusal(admin.call("approval.resolve", id=call.id, decision="allow-always")))
    plain = (await (await rig.reviewer()).call("approval.get", id=call.id))["approval"]
    assert plain["presentation"]["allowedDecisions"] == ["allow-once", "deny"]
    await call.answer("deny")


async def test_code_on_stdin_is_offered_no_prefix(coder):
    for command in ("echo 1 | python -", "python /dev/stdin <<< 1"):
        assert "prefixes" not in await coder.card(coder.run(command))
