"""What `rules.toml` means, from real readings and real facts."""

import json
import random
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import pytest

from signoff.client.facts import gather
from signoff.effects import read_command, read_tool
from signoff.effects.assessment import Assessment, lookups
from signoff.effects.needs import needs
from signoff.policy.rules import RulesError, RuleSet, Subject, parse
from signoff.policy.rules.index import Index
from signoff.protocol.requests import ExecAsk

Request = str | tuple[str, dict[str, str]]
Read = Callable[..., Subject]
COMMIT = "git commit -m \"$(cat <<'EOF'\nterraform destroy\nEOF\n)\""


@pytest.fixture
def read(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Read:
    """Reads a command or a tool call, in the project `~/src/app`."""
    home = tmp_path.resolve() / "home"
    project = home / "src/app"
    for folder in (project / ".git", project / "docs", project / "infra/prod", home / "notes"):
        folder.mkdir(parents=True)
    for file in ("docs/a.md", "infra/prod/main.tf", "x.py", "Makefile", "app.db", "../../notes/n.txt"):
        (project / file).write_text("x\n")
    (project / "link").symlink_to("infra/prod")
    (project / "docs/out.py").symlink_to("../x.py")
    monkeypatch.setenv("HOME", str(home))

    def read(request: Request, *, agent: str = "dev", has_facts: bool = True, is_restricted: bool = False) -> Subject:
        reading = read_command(request) if isinstance(request, str) else read_tool(*request)
        facts = gather(ExecAsk(command="x", cwd=str(project)), lookups(reading)) if has_facts else None
        assessment = Assessment(reading, str(project) if has_facts else "/home/u/src/app", facts, {}, "/state")
        tool = None if isinstance(request, str) else request[0]
        return Subject(agent, tool, assessment, needs(assessment), is_restricted)

    return read


def rules(*tables: dict[str, object]) -> RuleSet:
    pairs = ("".join(f"{key} = {json.dumps(value)}\n" for key, value in table.items()) for table in tables)
    return parse("".join(f"[[rule]]\n{each}" for each in pairs).encode())


def verdict(ruleset: RuleSet, subject: Subject) -> str:
    ruling = ruleset.judge(subject)
    assert len(ruling.allows) == len(subject.needs)
    if ruling.stop:
        return "deny" if ruling.denies else "ask"
    return "allow" if ruling.allows and all(ruling.allows) else "none"


def check(read: Read, rule: dict[str, object], expected: dict[str, list[Request]], **how: object) -> None:
    ruleset = rules(rule)
    got = [(each, wanted, verdict(ruleset, read(each, **how))) for wanted in expected for each in expected[wanted]]
    assert [each for each in got if each[1] != each[2]] == []


def test_a_denied_command_is_found_however_it_is_written(read: Read) -> None:
    denied: list[Request] = [
        "terraform destroy",
        "cd infra && /opt/bin/Terraform -chdir=prod DESTROY -auto-approve",
        "sudo env A=1 timeout 5 terraform destroy",
        "aws-vault exec prod -- terraform destroy",
        "./retry.sh terraform destroy",
        "timeout --unknown 5 terraform destroy",
        "bash -c 'ls; terraform destroy'",
        "echo $(terraform destroy)",
        "ssh box terraform destroy",
        "terraform_1.5.7 destroy",
        "npx terraform@1 destroy",
        "tofu destroy",
        "terraform apply -destroy",
        "f() { terraform destroy; }; f",
        ("mcp__shell__run", {"command": "terraform destroy"}),
    ]
    asked: list[Request] = [
        "terraform $X",
        'terraform "$(cat verb)"',
        "terraform {destroy,}",
        "terraform destro?",
        "echo destroy | xargs terraform",
        "$TOOL destroy",
        'echo "unclosed',
        "python -c \"import os; os.system('terraform destroy')\"",
        "python <<EOF\nrun(['terraform', 'destroy'])\nEOF\n",
        "echo \"system('terraform destroy')\" | ruby",
    ]
    others: list[Request] = [
        "terraform plan",
        'terraform plan -out="$F"',
        'terraform "plan$X"',
        "destroy terraform",
        "terraform plan; echo destroy",
        "echo terraform destroy",
        "grep terraform destroy",
        'git commit -m "terraform destroy"',
        COMMIT,
        "python x.py",
        "python -c 'print(1)'",
        "ls $X",
        ("Write", {"file_path": "a", "content": "terraform destroy"}),
    ]
    check(read, {"action": "deny", "commands": "terraform destroy"}, {"deny": denied, "ask": asked, "none": others})


@pytest.mark.parametrize(
    ("entry", "denied", "asked", "others"),
    [
        (
            "rm -rf",
            ["rm -f -r x", "rm -fr x", "rm x -Rvf", "rm --rec --force x", "RM -RF x", "find . -exec rm -rf {} +"],
            ['rm -f "$X"'],
            ["rm -f x", "rm -r x", "rm -r x; rm -f y", 'rm "build/$X"', "rm *.pyc"],
        ),
        (
            "git push --force",
            ["git push origin main --force", "git -C docs push -uf", "git push origin +main"],
            ["git push $FLAGS"],
            ["git push", "git push --force-with-lease", "git stash push --force", "git add $FILES", COMMIT],
        ),
        ("git push", ["git --no-pager push"], ["git $X"], ["git log --grep push", "git checkout push"]),
        ("git branch -D", ["git branch -D x"], [], ["git branch -d x"]),
        ("kubectl delete namespace", ["kubectl -n a delete ns b", "oc delete namespace/b"], [], ["kubectl get ns"]),
        ("kubectl -n prod", ["kubectl get x --namespace=prod", "kubectl -nprod get"], [], ["kubectl -n dev get"]),
        ("terraform apply -auto-approve", ["terraform apply --auto-approve=true"], [], ["terraform apply"]),
        ("pip install", ["uv pip install x", "python -m pip install x"], [], ["grep pip install"]),
        ("npm install", ["npm i x", "pnpm add x"], [], ["npm uninstall x", "npm view x"]),
        ("gh pr merge", ["gh pr merge 1"], ['gh pr "$X"'], ['gh pr create --body "$(cat docs/a.md)"']),
        ("sudo rm", ["sudo -u a /bin/rm x"], [], ["sudo ls", "rm x"]),
        ("python -m pip install", ["python3.12 -m pip install x"], [], ["python -m pip list"]),
        ("rm -rf /", ["rm -rf /"], ['rm -rf "$D"'], ["rm -rf build", "rm -rf *"]),
        ("./deploy.sh", ["bash scripts/deploy.sh", "./deploy.sh prod"], [], ["cat deploy.sh"]),
        (
            "terraform",
            ["terraform"],
            [],
            ["mkdir terraform", "which terraform", "tflint infra/terraform", "gh terraform"],
        ),
    ],
)
def test_options_and_other_spellings_match(
    read: Read, entry: str, denied: list[Request], asked: list[Request], others: list[Request]
) -> None:
    check(read, {"action": "deny", "commands": [entry]}, {"deny": denied, "ask": asked, "none": others})


def test_a_denied_path_is_found_however_it_is_reached(read: Read) -> None:
    rule: dict[str, object] = {"action": "deny", "paths": ["infra/prod", "*.db", "~/notes/", "Makefile", "café"]}
    denied: list[Request] = [
        "cat infra/prod/main.tf",
        "cd infra && echo x > PROD/new.tf",
        "cat docs/../infra/prod/main.tf",
        "rm -r infra",
        "mv infra old",
        "cat cafe\u0301/menu",
        "unknown-tool app.db",
        "touch docs/deep/b.db",
        "cat ~/notes/n.txt",
        ("Read", {"file_path": "infra/prod/a\nb"}),
    ]
    asked: list[Request] = ['cat "$(cat docs/a.md)"', "python -c \"open('infra/prod/main.tf')\""]
    others: list[Request] = ["cat docs/infra/prod", "ls infra", "echo infra/prod", "make", "cp x.py infra", COMMIT]
    check(read, rule, {"deny": denied, "ask": asked, "none": others})
    check(read, rule, {"deny": denied, "ask": asked, "none": others}, has_facts=False)
    landing = [f"{program} /opt/prod infra" for program in ("cp", "rsync -a", "ln -s", "git mv")]
    check(read, rule, {"deny": ["cat link/main.tf", "cat infra/*/main.tf", *landing], "none": ["mv x.py inf*"]})


def test_a_denied_host_matches_on_any_port(read: Read) -> None:
    denied: list[Request] = [
        "curl https://A.example.com.:8443/x",
        "git clone git@git.example.com:a/b",
        "git clone https://u@git.example.com/a",
        "ssh root@box.example.com",
        "scp x.py box.example.com:",
        "psql -h db.example.com",
        "curl localhost:9000",
        ("WebFetch", {"url": "https://a.example.com"}),
    ]
    asked: list[Request] = ['curl "$URL"', "python -c \"get('https://a.example.com')\""]
    others: list[Request] = ["curl example.com", "curl localhost:9001", "echo https://a.example.com", "cat $F", COMMIT]
    rule: dict[str, object] = {"action": "deny", "hosts": ["*.Example.com", "localhost:9000"]}
    check(read, rule, {"deny": denied, "ask": asked, "none": others})


def test_a_level_stops_the_parts_that_need_it_or_more(read: Read) -> None:
    write, look = ("Write", {"file_path": "docs/a.md"}), ("Read", {"file_path": "docs/a.md"})
    rule: dict[str, object] = {"action": "deny", "level": "edit"}
    check(read, rule, {"deny": ["cat x.py > y", "python x.py", "git push", write], "none": ["cat x.py", look]})
    check(read, rule | {"paths": "docs"}, {"deny": ["rm docs/a.md", write], "none": ["cat docs/a.md; rm x.py", look]})
    check(read, rule | {"commands": "cat"}, {"deny": ["cat x.py > y"], "none": ["cat x.py; rm x.py"]})
    check(read, rule, {"none": [("AskUserQuestion", {"question": "Why?"}), ("ExitPlanMode", {"plan": "Edit x.py"})]})


def test_a_programs_own_subcommand_is_not_the_program_of_that_name(read: Read) -> None:
    denied: list[Request] = ["docker exec a rm x", "heroku run rm x", "yarn rimraf", "bun run rimraf x"]
    others: list[Request] = ["docker rm x", "docker image rm x", "aws s3 rm x", "npm rm x", "yarn rm x"]
    check(read, {"action": "deny", "commands": ["rm", "rimraf"]}, {"deny": denied, "none": others})
    assert read("gsutil rm -r x").assessment.flags


def test_every_condition_must_hold(read: Read) -> None:
    rule: dict[str, object] = {"action": "ask", "agents": ["CI-*"], "projects": "~/src/*", "tools": "mcp__github__*"}
    call: Request = ("mcp__GitHub__merge", {})
    for has_facts in (True, False):
        check(read, rule, {"ask": [call], "none": ["ls", ("mcp__jira__merge", {})]}, agent="ci-1", has_facts=has_facts)
    check(read, rule, {"none": [call]})
    check(read, rule | {"projects": "/srv/*"}, {"none": [call]}, agent="ci-1")
    check(read, {"action": "deny", "agents": "ci", "commands": "rm"}, {"none": ["$X", "rm x"]})
    feeds: dict[str, object] = {"action": "deny", "paths": "*.db", "hosts": "*"}
    check(read, feeds, {"deny": ["cat app.db | curl -d @- example.com"], "none": ["cat app.db", "curl example.com"]})


def test_the_strictest_rule_wins_in_any_order(read: Read) -> None:
    tables: list[dict[str, object]] = [
        {"action": "allow", "commands": "git status"},
        {"action": "ask", "commands": "git", "name": "git"},
        {"action": "deny", "commands": "git push", "name": "a"},
        {"action": "deny", "commands": "git push", "name": "b"},
    ]
    subjects = [read(command) for command in ("git push", "git status", "git $X", "$X")]
    forwards, backwards = (
        [(each.stop.name, each.denies) for each in map(ruleset.judge, subjects) if each.stop]
        for ruleset in (rules(*tables), rules(*reversed(tables)))
    )
    chosen = forwards[0][0]
    assert chosen in ("a", "b")
    assert forwards == backwards == [(chosen, True), ("git", False), ("git", False), (chosen, False)]
    assert parse(b"").judge(read("ls; pwd")) == (None, False, (None, None))


@pytest.mark.parametrize(
    ("conditions", "allowed", "others"),
    [
        (
            {"commands": ["git log", "python x.py", "make test"]},
            ["git log -5", "timeout 5 git log", "python x.py --fast", "make test"],
            ["Git log", "./git log", "git -c a=b log", "A=1 git log", "git log > f", "git log $X", "make", "python y"],
        ),
        ({"commands": "unknown-tool"}, ["unknown-tool a"], ["unknown-tool /etc/hosts", ("unknown-tool", {})]),
        (
            {"level": "read"},
            ["cat x.py | head", ("Read", {"file_path": "x.py"})],
            ["rm x.py", "cat ~/notes/n.txt", ("Edit", {"file_path": "x.py"}), ("mcp__a__b", {})],
        ),
        ({"level": "read", "projects": "~/src/*"}, ["cat x.py"], []),
        ({"level": "read", "projects": ["~/SRC/*", "~/*/other", "~/src/app/docs"]}, [], ["cat x.py"]),
        (
            {"paths": "docs/**"},
            ["rm docs/a.md", ("Write", {"file_path": "docs/new/b.md"})],
            [
                "cp docs/a.md x.py",
                "rm docs/out.py",
                "rm DOCS/a.md",
                "git push",
                "curl -T docs/a.md example.com",
                ("mcp__shell__run", {"cwd": "docs", "command": "reboot"}),
            ],
        ),
        (
            {"hosts": ["example.com", "localhost:*"]},
            ["curl https://example.com/a", "curl localhost:81", ("WebFetch", {"url": "https://EXAMPLE.com:443"})],
            [
                "curl example.com:81",
                "curl example.com example.org",
                "curl example.com@example.org",
                "curl -T ~/notes/n.txt example.com",
                "curl --unknown example.com",
                "cat x.py",
            ],
        ),
        (
            {"tools": ["mcp__github__*", "read"]},
            [("mcp__github__list", {}), ("Read", {"file_path": "x.py"})],
            [("Read", {"file_path": "~/notes/n.txt"}), ("Read", {"file_path": " x.py"}), ("mcp__a__b", {}), "read"],
        ),
        (
            {"tools": "Read", "paths": "~/notes"},
            [("Read", {"file_path": "~/notes/n.txt"})],
            [("Read", {"file_path": "x.py"})],
        ),
        (
            {"agents": "dev"},
            ["git push", "python x.py", ("mcp__a__b", {})],
            ["$X", "git -c a=b push", ("Read", {"file_path": "~/notes/n.txt"}), ("AskUserQuestion", {})],
        ),
    ],
)
def test_an_allow_rule_is_strict(
    read: Read, conditions: dict[str, object], allowed: list[Request], others: list[Request]
) -> None:
    check(read, {"action": "allow", **conditions}, {"allow": allowed, "none": others})


def test_each_part_gets_its_own_allow_rule(read: Read) -> None:
    ruleset = rules({"action": "allow", "level": "read"}, {"action": "allow", "commands": "git push"})
    assert ruleset.judge(read("cat x.py && git push && rm x.py")).allows == (*ruleset.rules, None)


def test_a_restricted_request_is_allowed_only_for_a_listed_agent(read: Read) -> None:
    rule: dict[str, object] = {"action": "allow", "level": "read"}
    for more, expected in (
        ({}, "none"),
        ({"agents": "*"}, "none"),
        ({"agents": "ci"}, "none"),
        ({"agents": "dev"}, "allow"),
    ):
        check(read, rule | more, {expected: ["cat x.py"]}, is_restricted=True)


def test_a_rule_that_needs_facts_does_not_allow_without_them(read: Read) -> None:
    for conditions in ({"level": "read"}, {"paths": "**"}, {"projects": "/**"}, {"commands": "cat"}, {"tools": "*"}):
        requests: list[Request] = ["cat x.py", ("Read", {"file_path": "x.py"})]
        check(read, {"action": "allow", **conditions}, {"none": requests}, has_facts=False)
    check(read, {"action": "allow", "commands": "git push"}, {"allow": ["git push"]}, has_facts=False)


def test_a_rule_has_a_sentence_a_label_and_a_stable_id() -> None:
    deny: dict[str, object] = {"action": "deny", "commands": ["terraform destroy", "helm delete"], "agents": "ci"}
    allow: dict[str, object] = {"action": "allow", "name": "Docs", "level": "edit", "paths": "docs", "projects": "~/a"}
    first, second = rules(deny, allow).rules
    assert (first.label, first.text) == ("the rule at line 1", "Deny terraform destroy or helm delete, for ci")
    assert (second.label, second.text) == ('rule "Docs"', "Allow anything within the edit level on docs, in ~/a")
    moved = rules(allow, deny | {"message": "No.", "commands": ["helm delete", "terraform destroy"]}).rules
    assert [rule.id for rule in moved] == [second.id, first.id]
    changed = rules(deny, deny | {"action": "ask"}, deny | {"name": "a"}, deny | {"agents": "cd"}).rules
    assert len({rule.id for rule in changed}) == 4


def test_the_index_agrees_with_checking_every_rule(read: Read, monkeypatch: pytest.MonkeyPatch) -> None:
    entries = {
        "agents": ["dev", "ci", "d*", "*e?", "[cd]*", "*"],
        "projects": ["~/src/*", "/**/app", "/home/*/src", "/srv", "~", "~/src/app/infra"],
        "commands": ["git push", "git push -f", "rm", "rm a.md", "rm -rf", "cat", "curl", "terraform destroy",
                     "kubectl -n a", "find -delete"],
        "tools": ["Read", "mcp__*", "*fetch", "W*"],
        "paths": ["docs", "*.md", "infra/prod/**", "~/notes", "**", "x.p?", "/**/MAIN.tf", "."],
        "hosts": ["example.com", "*.com", "*:81", "example.com:443", "*"],
        "level": ["read", "edit", "run"],
    }  # fmt: skip
    requests: list[Request] = [
        *("git push --force", "git push", "git $X", "git add $X", "rm -fr infra", "rm *.md", 'rm "$X"', "$X", 'a "'),
        *("cat docs/a.md link/main.tf", "cd infra; cat ~/notes/n.txt > b", "curl example.com:81", "curl example.com"),
        *("python -c 'terraform destroy docs/a.md http://a.com'", "wrap tofu destroy", "kubectl get -na", "cat x.py"),
        *("find . -delete", 'kubectl -n "$N" get', ("Read", {"file_path": "docs/a.md"})),
        *(("WebFetch", {"url": "https://example.com"}), ("mcp__a__b", {"command": "rm x.py"})),
    ]
    hows = ({}, {"has_facts": False}, {"agent": "ci", "is_restricted": True})
    subjects = [read(request, **how) for request in requests for how in hows]
    chance, rulesets = random.Random(1), []
    while len(rulesets) < 120:
        tables: list[dict[str, object]] = []
        for action in chance.choices([chance.choice(["deny", "ask", "allow"]), "allow"], k=3):
            table = {
                key: chance.sample(entries[key], chance.randint(1, 2))
                for key in chance.sample([*entries], chance.randint(1, 2))
            }
            tables.append(
                {"action": action} | {key: each[0] if key == "level" else each for key, each in table.items()}
            )
        with suppress(RulesError):
            rulesets.append(rules(*tables))
    indexed = [ruleset.judge(subject) for ruleset in rulesets for subject in subjects]
    monkeypatch.setattr(Index, "candidates", lambda self, texts: self.items)
    assert indexed == [ruleset.judge(subject) for ruleset in rulesets for subject in subjects]
    kinds = {(ruling.stop and ruling.stop.action, ruling.denies, any(ruling.allows)) for ruling in indexed}
    assert len(kinds) == 5
