"""How strongly a name suggests that its value is a secret."""

import re
from enum import IntEnum
from functools import lru_cache
from itertools import pairwise


class Suspicion(IntEnum):
    NONE = 0
    FAINT = 1
    """As for `STRIPE_KEY`. Only a long random value is a secret."""
    SOME = 2
    """As for `token`, which may also name a thing. Only a value that looks made up is a secret."""
    STRONG = 3
    """As for `client_secret`. Any value is a secret, unless it is plainly something else."""
    PASSWORD = 4
    """As for `password`. Like `STRONG`, but a number of six digits or more is a secret too."""


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


KEYWORDS = "pass|pw|psk|secret|token|key|auth|cred|cookie|sig|salt|pepper|session|_pat|_pin|mnemonic|phrase"
"""A regular expression that matches somewhere in every secret-like name, in lower case."""

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_PASSWORD = re.compile(
    r".*pass(?:word|wd|phrase)|(?:require|store|key|ssh|db|admin|root|user|bind)(?:pass|pwd?)|masterauth"
)
_TOKEN = re.compile(r".*(?:token|secret)")
_SECRET_KEY = re.compile(
    r"(?:api|access|secret|private|priv|signing|encryption|encrypt|license|master|auth|app|account|admin|client|shared"
    r"|preshared|subscription|hmac|jwt|aes|crypto|unseal|application|consumer)key"
)
# Endings that still name the secret itself, as in `TOKEN_PROD`.
_VARIANTS = _set(
    "prod production dev development staging stage test live local ci old new current base b v value plain plaintext"
    " text raw hex string str data confirm confirmation primary secondary default ro rw"
)
# Endings that name something about the secret, as in `TOKEN_FILE`.
_PROPERTIES = _set(
    "id ids name names file path dir url uri arn ref sha hash digest checksum fingerprint type kind version command cmd"
    " helper host endpoint address user username env var header field prefix pattern regex algorithm alias label"
)
# Before `token`, `secret` or `key`, these words mean that it is not a credential.
_HARMLESS = _set(
    "no public pub publishable site page next prev continuation pagination cursor sync idempotency cache object"
    " partition sort primary foreign row issue project routing dedup lookup host gpg kms recv existing pull tls"
    " eos bos pad unk sep cls mask stop start end sell buy from to input output design color cancellation"
    " starting resume file node item entity resource document storage tag group"
)
_SWITCHES = _set("no ask use require has is show hide enable allow skip prompt first second single multi by")
_CREDENTIAL_TOKENS = _set("access refresh auth api bearer bot admin private secret session service github vault")
_OTHER_KINDS_OF_PASS = _set("proxy fastcgi uwsgi grpc render boarding compiler season")
# AWS uses the first three to make a request idempotent, and git the last to name a public key.
_IDS = _set("ClientToken ClientRequestToken --client-request-token user.signingkey")
_OTHER_WORDS = {
    **dict.fromkeys(_set("psk passcode userpin cardpin"), Suspicion.PASSWORD),
    **dict.fromkeys(_set("pass pwd pw passwords auth authorization credential credentials creds"), Suspicion.SOME),
    **dict.fromkeys(_set("tokens secrets salt pepper sig amzsignature sessionid mnemonic seedphrase"), Suspicion.FAINT),
}


@lru_cache(maxsize=1024)
def suspicion(name: str) -> Suspicion:
    words = words_of(name)
    if words[-2:] in (["secret", "value"], ["secret", "string"]):
        return Suspicion.STRONG
    while len(words) > 1 and (words[-1] in _VARIANTS or words[-1].isdigit()):
        words.pop()
    if not words or words[0] == "alias" or words[-1] in _PROPERTIES:
        return Suspicion.NONE
    if level := _by_last_word(words, name):
        return level
    is_inside = any(_PASSWORD.fullmatch(word) or word in ("token", "secret", "apikey") for word in words[:-1])
    is_inside |= any(_SECRET_KEY.fullmatch(one + two) for one, two in pairwise(words))
    return Suspicion.FAINT if is_inside and _HARMLESS.isdisjoint(words) else Suspicion.NONE


def words_of(name: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(name[-100:])]


def _by_last_word(words: list[str], name: str) -> Suspicion:
    last, before = words[-1], words[-2] if len(words) > 1 else ""
    if _PASSWORD.fullmatch(last):
        if before in ("reset", "forgot", "change"):  # Most often an action or its label.
            return Suspicion.SOME
        return Suspicion.NONE if before in _SWITCHES else Suspicion.PASSWORD
    if last in ("pass", "pwd", "pw") and before:
        is_unrelated = before in _SWITCHES or (before in _OTHER_KINDS_OF_PASS and not name.isupper())
        return Suspicion.NONE if is_unrelated else Suspicion.PASSWORD
    if before in _HARMLESS or words[-3:-2] == ["public"] or name in _IDS:
        return Suspicion.NONE
    if _SECRET_KEY.fullmatch(last) or _SECRET_KEY.fullmatch(before + last):
        return Suspicion.STRONG
    if _TOKEN.fullmatch(last):
        is_qualified = before in _CREDENTIAL_TOKENS if last == "token" else bool(before)
        return Suspicion.STRONG if is_qualified or name.isupper() else Suspicion.SOME
    if last in ("key", "keys", "pat") and (before or name == "KEY"):
        return Suspicion.FAINT
    return _OTHER_WORDS.get(before + last) or _OTHER_WORDS.get(last, Suspicion.NONE)
