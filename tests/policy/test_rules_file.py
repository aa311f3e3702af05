"""Reading `rules.toml`: what is refused, and the ways in which it may be saved."""

import pytest

from signoff.policy.rules import RulesError, parse


@pytest.mark.parametrize(
    ("action", "last_lines", "says"),
    [
        ("deny", 'comands = ["a"]', "unknown key `comands`; did you mean `commands`?"),
        ("deny", 'level = "write"', "did you mean `edit`?"),
        ("deny", 'Action = "ask"', "`action` twice"),
        ("deny", 'action = "ask"', "begin the next rule with `[[rule]]`"),
        ("deny", "level = read", "put text in quotes"),
        ("deny", "level = “read”", "straight quotes"),
        ("deny", 'level = ["read"]', "one text in quotes, not a list"),
        ("deny", "[[rules]]", "did you mean `[[rule]]`?"),
        ("deny", "[[rule]]", "has no action"),
        ("deny", '[[rule]]\naction = "alow"', "did you mean `allow`?"),
        ("deny", "[rule.when]", "unknown key `when`"),
        ("deny", "agents = []", "is empty"),
        ("deny", 'agents = [\n"a", # ]\n" "]', "blank entry"),
        ("deny", "agents = [\n'''a''',\n1]", "not a number"),
        ("deny", 'agents = [\n"a",\n["b"]]', "not a list"),
        ("deny", 'agents = "a, b"', "several names"),
        ("deny", 'agents = "c\u200bi"', "invisible"),
        ("deny", 'commands = "a"\ntools = "b"', "make two rules"),
        ("deny", 'commands = "a && b"', "write one in each entry"),
        ("deny", 'commands = "echo \'a"', "not shell words"),
        ("deny", 'commands = "a > b"', "redirection"),
        ("deny", 'commands = "A=1 b"', "sets a variable"),
        ("deny", 'commands = "git push *"', "wildcard"),
        ("deny", 'commands = "--force"', "begin with a program"),
        ("deny", 'tools = "Bash(git:*)"', "use `commands`"),
        ("deny", 'tools = "mcp__github"', "`mcp__github__*`"),
        ("deny", 'hosts = "a.com"\ntools = "Read"', "names no host"),
        ("deny", 'hosts = "https://a.com/b"', "such as `a.com`"),
        ("deny", 'hosts = "a.com:99999"', "port"),
        ("deny", 'projects = "app"', "is relative"),
        ("deny", 'paths = "../a"', "full path"),
        ("deny", 'paths = "!a"', "no exceptions"),
        ("deny", 'paths = "$HOME/a"', "`~/`"),
        ("deny", 'paths = "[z-a]"', "not a valid glob"),
        ("allow", 'paths = ".env"', "protected"),
        ("allow", 'commands = "git push --force"', "always asked about"),
        ("allow", 'commands = "sudo x"', "always asked about"),
        ("allow", 'commands = "git"', "name the subcommand"),
        ("allow", 'commands = "python"', "name the subcommand"),
        ("allow", 'commands = "timeout 5 make test"', "write `make test`"),
        ("allow", 'level = "read"\ncommands = "rm"', "needs the level `edit`"),
        ("allow", 'level = "run"\ncommands = "git push"', "covered by no level"),
        ("allow", 'level = "read"\ntools = "Write"', "needs the level `edit`"),
        ("allow", 'hosts = "a.com"\nlevel = "run"', "no level covers"),
        ("allow", 'hosts = "a.com"\ncommands = "git push"', "names no host"),
    ],
)
def test_a_mistake_is_refused_with_its_line_and_what_to_do(action: str, last_lines: str, says: str) -> None:
    text = f'# [[rule]]\n[[rule]]\nmessage = """\n[[rule]] \\"""\n"""\n"action" = "{action}"\n{last_lines}\n'
    with pytest.raises(RulesError) as refusal:
        parse(text.encode())
    assert refusal.value.line == text.count("\n")
    assert str(refusal.value).startswith(f"line {refusal.value.line}: ")
    assert says in str(refusal.value)


@pytest.mark.parametrize(
    ("data", "line", "says"),
    [
        (b'\n[rule]\naction = "deny"', 2, "double brackets"),
        (b'\naction = "deny"', 2, "outside any rule"),
        (b'\n[[rule]]\naction = "allow"\nname = "a"', 2, "needs a condition"),
        (b'rule = [\n{action = "ask"},\n{action = "deny", paths = [\n"a",\n""]}]', 5, "blank entry"),
        (b'[[rule]]\nname = "caf\xe9"', 2, "save the file as UTF-8"),
        (b"a = " + b"[" * 5000, None, "nested too deeply"),
        (b"#" * (1024 * 1024 + 1), None, "larger than 1 MiB"),
        (b"[[rule]]\n" * 10_001, None, "more than 10,000 rules"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_of_the_wrong_shape_is_refused(data: bytes, line: int | None, says: str) -> None:
    with pytest.raises(RulesError, match=says) as refusal:
        parse(data)
    assert refusal.value.line == line


def test_a_file_means_the_same_however_it_was_saved() -> None:
    clean = '\n[[rule]]\naction = "allow"\nname = "Café"\nlevel = "run"\ncommands = ["git commit -m", "git add"]\n'
    typed = '\n [[ Rule ]]\nACTION=" Allow"\nname="Café "\nLevel="RUN"\ncommands=[" git commit -m","git add ",] # a'
    saved = [clean.replace("\n", "\r\n").encode(encoding) for encoding in ("utf-8-sig", "utf-16", "utf-16-be")]
    assert {parse(data).rules for data in (clean.encode(), typed.encode(), *saved)} == {parse(clean.encode()).rules}
