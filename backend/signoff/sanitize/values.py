"""Whether a value looks like a secret, or like something that a reviewer must see."""

import re

from signoff.effects import programs
from signoff.sanitize.names import Suspicion, suspicion, words_of

_CHECKED_CHARS = 256
"""Only the start of a long value is looked at."""

_MODE = re.compile(
    r"(?:true|false|yes|no|on|off|none|null|nil|undefined|empty|unset|auto|default|required?|optional|(?:en|dis)abled?"
    r"|always|never|prompt|ask|stdin|env|file|basic|bearer|digest|oauth2?|oidc|jwt|ldap|saml|iam|trust|md5|bcrypt"
    r"|scram-sha-\d+|include|omit|same-origin|inherit|read|write|allow|deny|hidden|masked|redacted|keyring|random"
    r"|str|string|text|bytes|int|bool|boolean|number|any|object|unknown|secretstr|varchar|todo|tbd|n/a"
    r"|present|absent|missing|found|(?:in)?valid|expired|configured|loaded|provided|unchanged|updated)[?!]?",
    re.IGNORECASE,
)
_NUMBER = re.compile(
    r"""[+-]? \d [\d_.,]* (?: e\d+ | ms | [smhdwy%] | [kmg]i?b? )?
    | [\^~<>=v]{1,2} \d+ \. [\w.*-]+        # a version
    | 0x [\da-f]{1,8} | 0x [\da-f]{40}      # the longer is an Ethereum address""",
    re.IGNORECASE | re.VERBOSE,
)
_REFERENCE = re.compile(
    r"""\\? \$ (?: [A-Za-z_]+ | [A-Z_\d]+ | [a-z]+_\w+ | env:\w+ ) | %\w+% | [A-Z]+ (?: _[A-Z]+\d? )+    # a variable
    | \$\( .* \) | ` .* ` | \$\{ .* | \$? \{\{ .*                                                     # an expansion
    | .* (?: [$\#]\{ [^{}]+ \} | \{\{ [^{}]* \}\} | <% [^%]* %> ) .* | [A-Za-z _:-]* \{ [a-z_.]{3,} \} .*  # a template
    | %\(? \w* \)? [sdv] | \{ [\w.:!\[\]'"() -]* \} | <[^<>]*> | @\w+@ | __\w+__ | \[ [a-z _-]* \]     # a blank to fill
    | (?: env | file | fd | vault | op | ssm | arn | ref | secret | secretref | keyring ) : .*        # a store's entry
    | [a-z][a-z_-]* : (?: latest | \d{1,2} ) | ENC[\[(] .*
    | [A-Z][A-Za-z]+ \[ [\w\[\]|,. ]+ \]                                                              # a type""",
    re.VERBOSE | re.DOTALL,
)
_PLACEHOLDER = re.compile(
    r"(?:your|insert|replace|enter|paste)[-_ ][a-z_ -]+|[a-z_ -]*(?:key|token|secret|password|goes)[-_ ]here"
    r"|[a-z_-]{0,12}(?:x{3,}|\*{3,}|\.\.\.|…)|[\W_]+",
    re.IGNORECASE,
)
_PATTERN = re.compile(r"\^.*\$|.*(?:\.[*+]|\\[swdSWD][*+{]|\[\^|\[(?:a-z|A-Z|0-9)).*")
_HOST = re.compile(
    r"(?:(?:[a-z0-9_-]++\.)+[a-z]{2,12}|(?:[A-Z0-9-]++\.)+[A-Z]{2,12}|\d+(?:\.\d+){3}|localhost)(?::\d+)?(?:[/:].*)?"
    r"|[\w-]+(?:\.[\w-]+)*\.(?i:com|net|org|io|dev|pem|key|json|txt|ya?ml|p12|sh)(?:[/:].*)?"
)
_ROOTED_PATH = re.compile(
    r"(?:~\w*|\.{1,2})[/\\]|/(?:[a-z._-]+\d?|Users|Volumes|Library)(?:/|$)|[A-Za-z]:\\|@[\w./-]+\.\w+$|.*\.\./"
)
_RELATIVE_PATH = re.compile(r"/?[\w.@-]+(?:/[\w.@*-]+)+/?")
_PROSE = re.compile(
    r"^[A-Z][a-z]* (?:.* )?(?:the|an?|is|are|not|to|of|for|or|be|in|de)\b"
    r"|\b(?i:your|must|invalid|required|missing|optional"
    r"|passwords?|passphrase|tokens?|api key|the (?:user|secret|key))\b"
)

_RUN = re.compile(r"[A-Za-z0-9]{5,}")
_KEY = re.compile(r"\w[\w+/=.~:-]{15,}")
_WORD = re.compile(r"[A-Z]?[a-z]{3,}")
_ATTRIBUTE = re.compile(r"[a-z_]+(?:\.[A-Za-z_]+)+,?")
_SYLLABLE = re.compile(r"[A-Z]?[a-z]+|[A-Z]+|\d+")
_UUID = re.compile(r"[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}", re.IGNORECASE)
_TERM = re.compile(
    r"(?i)(?:sha|md|base|utf|aes|rsa|ed|[ehpr]s|oauth|argon|pbkdf|u?int|float|erc|pkcs|x|v|gpt|ipv|http)\d+[a-z]*"
)
_SEED_PHRASE = re.compile(r"[a-z]{3,8}(?: [a-z]{3,8}){11,23}")
_LETTER_AND_DIGIT = re.compile(r"[a-y]\d|[0-8][a-z]")
_SYMBOL = re.compile(r"[!@#$%^&*+?]")

INERT = re.compile(r"(?:[\w+/=.~:@%^!#*?,-]|\$(?![({'\"]|[A-Z_]{3}))*+")
"""Characters that cannot end a shell word, start a command, or expand a variable such as `$HOME`."""
_EXPANSION = re.compile(r"\$(?:[({]|[A-Z_]{3})")
_OPERATORS = re.compile(r"[;&|<>()]+")
_PROGRAM_LIKE = re.compile(r"[a-z_.-]{2,}[\d.]*|[a-z_.-]{4}.*|[A-Z][a-z]{3,}|[A-Z]{4,}|[.~].*|.*/.*|.*\{.*,.*")
_VARIABLE = re.compile(r"\$\w+")
_INTO_A_FILE = re.compile(r">[A-Za-z_-]{3,}(?:\.\w+)?(?:[;&|<>()]|\Z)")
_UNLISTED_PROGRAM = re.compile(r"reboot|shutdown|halt|poweroff|p?kill(?:all\d?)?|u?mount|passwd|destroy|delete|drop")


SCHEMES = "basic|bearer|token|bot|api-?key|key|ssws|splunk|negotiate|ntlm|oauth"
"""A pattern for the word before the secret in an `Authorization` header."""
_FOUND_ELSEWHERE = re.compile(rf"(?i:{SCHEMES}) \S+\Z|-----BEGIN ")


def is_secret(value: str, level: Suspicion, name: str = "") -> bool:
    """Whether a value is a secret, given how suspicious its name is."""
    value = value[:_CHECKED_CHARS]
    if not level or len(value) < 3 or _FOUND_ELSEWHERE.match(value):
        return False
    if _NUMBER.fullmatch(value):
        return value.isdigit() and len(value) >= (6 if level == Suspicion.PASSWORD else 24)
    if level == Suspicion.FAINT and not (is_random(value) or _SEED_PHRASE.fullmatch(value)):
        return False
    if level == Suspicion.SOME and not is_made_up(value):
        return False
    if level == Suspicion.STRONG and len(value) < 6:
        return False
    return not (is_reference(value) or _is_ordinary(value) or _repeats_name(name, value))


def is_reference(value: str) -> bool:
    """Whether it stands for a secret that is elsewhere, or that is yet to be filled in."""
    return bool(_REFERENCE.fullmatch(value[:_CHECKED_CHARS]) or _PLACEHOLDER.fullmatch(value[:_CHECKED_CHARS]))


def is_random(value: str) -> bool:
    """Whether it looks like a generated key."""
    value = value[:_CHECKED_CHARS]
    if len(value) < 16:
        return False
    for run in _RUN.findall(value):
        if len(run) >= 8 and len(run) < 3 * len(_SYLLABLE.findall(run)):
            return True
        if len(run) >= 16 and sum(map(str.isdigit, run)) >= 3 and not run.isdigit():
            return True
    return _UUID.search(value) is not None


def is_generated(value: str) -> bool:
    """Whether it is long and mostly random, so that it cannot be a program or a path."""
    if not _KEY.fullmatch(value[:_CHECKED_CHARS]) or not is_inert(value) or _is_ordinary(value[:_CHECKED_CHARS]):
        return False
    value = value[:_CHECKED_CHARS]
    in_words = sum(len(word) for word in _WORD.findall(value) if not set("aeiouAEIOU").isdisjoint(word))
    return is_random(value) and (2 * in_words < len(value) or _UUID.fullmatch(value) is not None)


def is_made_up(value: str) -> bool:
    """Whether it is random, or mixes letters with digits or symbols as a password does and a name does not."""
    value = value[:_CHECKED_CHARS]
    if is_program(value):
        return False
    if any(not (run.isalpha() or run.isdigit() or _TERM.fullmatch(run)) for run in _RUN.findall(value)):
        return True
    has_symbol = len(value) >= 6 and " " not in value and _SYMBOL.search(value) is not None
    return (has_symbol and (value != value.lower() or any(map(str.isdigit, value)))) or is_random(value)


def is_program(word: str) -> bool:
    return len(word) < 32 and word == word.lower() and bool(programs.find(word) or _UNLISTED_PROGRAM.fullmatch(word))


def is_inert(value: str) -> bool:
    return INERT.fullmatch(value) is not None


def could_be_code(value: str) -> bool:
    """Whether a quoted value could run. Its quotes may really close one string and open the next."""
    if "$(" in value or value.count("`") > 1 or value != value.strip() or "\n" in value or len(value) > 4096:
        return not is_inert(value)
    pieces = _OPERATORS.split(value)
    if " " in value or "\t" in value:
        first_words = [piece.split()[0] for piece in pieces if piece.strip()]
        return (
            " -" in value
            or "/" in value
            or any(map(is_program, first_words))
            or bool(re.search(r"\w\(.*\)(?!\w)", value))
        )
    return any(is_program(piece) or piece.startswith(("/", "./", "~/")) for piece in pieces[1:])


def could_run_unquoted(value: str) -> bool:
    """Whether a shell would find a program, a path or a substitution after an operator in it."""
    if "`" in value or len(value) > _CHECKED_CHARS or _EXPANSION.search(value):
        return not is_inert(value)
    pieces = _OPERATORS.split(value.rstrip(")"))[1:]
    names = (_VARIABLE.sub("", piece) for piece in pieces)  # A variable may be empty.
    is_named = any(not name or _PROGRAM_LIKE.fullmatch(name) or is_program(name.lower()) for name in names)
    return is_named or _INTO_A_FILE.search(value) is not None


def _is_ordinary(value: str) -> bool:
    """Whether it is a mode, an address, a path, a pattern, a sentence or a command."""
    if _MODE.fullmatch(value.partition("|")[0]) or "://" in value or _ROOTED_PATH.match(value):
        return True
    if _PATTERN.fullmatch(value) and not (value[0].isalnum() and "\\" not in value and _LETTER_AND_DIGIT.search(value)):
        return True
    if _HOST.fullmatch(value) and not (is_random(value) and value != value.lower()):
        return True
    if " " in value.strip():
        is_sentence = _PROSE.search(value) is not None and not is_made_up(value)
        return is_sentence or is_program(value.split()[0].lstrip("!"))
    if value.startswith("-"):
        return value.startswith("--") or not is_made_up(value)
    if _RELATIVE_PATH.fullmatch(value):
        return not is_random(value) and (value[0] == "/" or value == value.lower() or not is_made_up(value))
    return False


def _repeats_name(name: str, value: str) -> bool:
    """Whether the value is itself a name, as in `ACCESS_TOKEN = "access_token"`."""
    if not suspicion(name) or is_made_up(value):
        return False
    if _ATTRIBUTE.fullmatch(value) and suspicion(value):  # As in `args.api_key`.
        return True
    words, own = words_of(value), words_of(name)
    if value.isalpha() and value[0].isupper() and len(own) > 1 and set(own) <= set(words):
        return True
    is_within = bool(suspicion(value)) and set(words) <= {*own, "x"}
    return is_within and (len(words) > 1 or words == own or value.istitle())
