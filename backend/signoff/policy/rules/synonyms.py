"""Other ways to write a program, a word or an option, so that a deny or an ask rule catches each.

The table of programs cannot say this. Its aliases take the same options, but may do the opposite,
as `npm install` and `npm uninstall` do.
"""

import posixpath
import re
from fnmatch import fnmatchcase

_PROGRAMS = (
    "terraform tofu, kubectl oc, docker podman nerdctl, git hub, make gmake, sed gsed, awk gawk mawk nawk,"
    "tar gtar bsdtar, find gfind, fd fdfind, node nodejs, pytest py.test, mysql mariadb, redis-cli valkey-cli,"
    "apt apt-get, npm pnpm yarn"
)
# By the first name of each program above. A glob stands for the others in its group, but not they for it.
_WORDS = {
    "rm": "-r -R --recursive, -f --force",
    "cp": "-r -R --recursive, -f --force",
    "mv": "-f --force",
    "chmod": "-R --recursive",
    "chown": "-R --recursive",
    "sed": "-i --in-place",
    "curl": "-X --request, -d --data, -k --insecure, -T --upload-file",
    "git": "-f --force +*, -d --delete :?*",
    "npm": "install i add, uninstall remove rm un, run run-script, -g --global",
    "docker": "rm remove, -f --force, -a --all, -v --volume --volumes",
    "helm": "uninstall delete del un, -n --namespace",
    "terraform": "destroy -destroy --destroy",
    "kubectl": (
        "-n --namespace, -A --all-namespaces, -f --filename, namespace namespaces ns namespace/* namespaces/* ns/*,"
        "pod pods po pod/* pods/* po/*, deployment deployments deploy deployment/* deployments/* deploy/*,"
        "service services svc service/* services/* svc/*, node nodes no node/* nodes/*,"
        "secret secrets secret/* secrets/*"
    ),
}
_SAME_PROGRAM = {name: group.split() for group in _PROGRAMS.split(",") for name in group.split()}
_GROUPS = {program: [group.split() for group in groups.split(",")] for program, groups in _WORDS.items()}
_SAME_WORD = {
    program: {word: [each for each in group if "*" not in each] for group in groups for word in group}
    for program, groups in _GROUPS.items()
}
_GLOBS = {program: [word for word in words if "*" in word] for program, words in _SAME_WORD.items()}
_SUFFIX = re.compile(r"(?<=.)(?:@[^@]*|\.exe|\.\d+[tm]?|(?<=[a-z])[-_]?v?\d+)\Z|(?<=^mkfs)\.\w+\Z")
_LONGEST_NAME = 255


def of_program(written: str) -> list[str]:
    """In lower case. `/usr/bin/python3.12` is also `python3` and `python`, and the last name is the plainest."""
    name = posixpath.basename(written).lower()
    names = [name]
    while len(name) <= _LONGEST_NAME and (suffix := _SUFFIX.search(name)):
        names.append(name := name[: suffix.start()])
    return [*names, *reversed(_SAME_PROGRAM.get(name, ()))]


def of_word(program: str, word: str) -> list[str]:
    """`program` is the plainest name. The word itself comes first."""
    if (same := _SAME_WORD.get(program)) is None:
        return [word]
    key = word if word.startswith("-") else word.lower()
    if key not in same:
        key = next((glob for glob in _GLOBS[program] if fnmatchcase(key, glob)), key)
    return [word, *same.get(key, ())]
