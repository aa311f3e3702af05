"""Passwords that the table of programs cannot describe, because more than one option decides where they are."""

import re
from collections.abc import Iterator
from itertools import pairwise

from signoff.effects.syntax import Script, Step
from signoff.effects.words import Word
from signoff.sanitize import values
from signoff.sanitize.names import Suspicion

_ORACLE = {"sqlplus", "sqlldr", "expdp", "impdp", "rman"}
OTHER_PROGRAMS = {*_ORACLE, "sudo", "kinit", "cryptsetup", "vault", "vercel", "aws", "base64", "xfreerdp", "wlfreerdp"}
"""Those named here that hold no secret-like word."""

_READS_A_SECRET = re.compile(
    r" (?:--(?:password|token|passphrase)-(?:stdin|fd)|--with-(?:api-key|token)|sudo(?: -\w+)* -[a-z]*S\w*"
    r"|(?:ch)?passwd|kinit|cryptsetup|htpasswd -\w*i\w*|secrets? (?:set|put|create|versions add)|vault login"
    r"|vercel env add) "
)
_ORACLE_LOGIN = re.compile(r"(?:userid=)?\w+/([^@]+)")
_BASIC_LOGIN = re.compile(r"[\w.@-]+:(\S+)")
_MOST_WORDS = 40


def passwords(script: Script) -> Iterator[Word]:
    for previous, step in pairwise([Step(), *script]):
        words = [word.value[:100] for word in step.words[:_MOST_WORDS]]
        if (given := _input_of(step, previous)) and _READS_A_SECRET.search(" ".join(["", *words, ""])):
            given = given[: len(given.value.removesuffix("\n").removesuffix("\\n"))]
            yield given[given.value.find(":") + 1 :] if "chpasswd" in words else given
        elif given and words[:1] == ["base64"] and (login := _BASIC_LOGIN.fullmatch(given.value)):
            yield from [given[login.start(1) :]] if values.is_secret(login[1], Suspicion.SOME) else ()
        if not _ORACLE.isdisjoint(words):
            logins = (
                word[slice(*found.span(1))] for word in step.words[1:] if (found := _ORACLE_LOGIN.match(word.value))
            )
            yield from logins
        if words and "freerdp" in words[0]:
            yield from (word[3:] for word in step.words if word.value.startswith("/p:"))
        if "SecureString" in words and "--value" in words[:-1]:
            yield step.words[words.index("--value") + 1]
        if words[:2] == ["vault", "login"] and words[2:] and "=" not in words[-1]:
            yield step.words[len(words) - 1]


def _input_of(step: Step, previous: Step) -> Word | None:
    """What a here-string or an `echo` gives it."""
    if previous.then == "|" and previous.words[1:] and previous.words[0].value in ("echo", "printf"):
        return previous.words[-1]
    return next((each.target for each in step.redirections if each.operator.startswith("<<")), None)
