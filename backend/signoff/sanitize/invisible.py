r"""Characters that hide, reorder or push away other text become escapes such as `\u{202E}`.

A run of one character is written once, with its length: `\u{A0}{×500}`.
"""

from itertools import groupby

import regex

_UNSEEN = r"[[\p{Cc}\p{Cf}\p{Cs}\p{Co}\p{Cn}\p{Z}\p{Default_Ignorable_Code_Point}\u2800\uFFFC\U0001D159]--[ \t\n]]"
_JOINING = (
    r"[[\p{Arabic}\p{Syriac}\p{Nko}\p{Mongolian}\p{Devanagari}\p{Bengali}\p{Gurmukhi}\p{Gujarati}\p{Oriya}"
    r"\p{Tamil}\p{Telugu}\p{Kannada}\p{Malayalam}\p{Sinhala}\p{Myanmar}\p{Khmer}]&&[\p{L}\p{M}]]"
)
_EMOJI = r"\p{Extended_Pictographic}"
_WIDE = r"[\p{Han}\p{Hiragana}\p{Katakana}\u3001\u3002\u30FC\uFF01-\uFF5E]"

# Invisible characters that are normal spelling in these scripts and in emoji. Anywhere else they are escaped.
_SPELLING = rf"""
      (?<={_JOINING}) [\u200C\u200D] (?={_JOINING})
    | (?<={_EMOJI} [\uFE0F\p{{Emoji_Modifier}}]?) \u200D (?={_EMOJI})
    | (?<={_EMOJI}) [\uFE0E\uFE0F]
    | (?<=[0-9\#*]) \uFE0F (?=\u20E3)
    | (?<={_WIDE}) \u3000 (?={_WIDE})
"""

_HIDDEN = regex.compile(
    rf"""
      (?P<blank> [ \t\n]{{2,}} | [\t\n] )
    | (?={_UNSEEN}) (?: (?P<spelling> {_SPELLING} ) | {_UNSEEN}+ )
    | (?<=\p{{M}}{{4}}) \p{{M}}+    # marks stacked high enough to paint over other lines
    """,
    regex.VERBOSE | regex.VERSION1,
)

_WIDEST_GAP = 40
_MOST_LINE_BREAKS = 3


def reveal(text: str, *, multiline: bool = False) -> str:
    if text.isascii() and text.isprintable() and "  " not in text:
        return text

    def replace(found: regex.Match[str]) -> str:
        run = found[0]
        if found["spelling"]:
            return run
        if not found["blank"]:
            return _escape(run)
        breaks = run.count("\n")
        if not multiline:
            return run if len(run) <= _WIDEST_GAP and not run.strip(" ") else _escape(run)
        if breaks <= _MOST_LINE_BREAKS and len(run.expandtabs(4)) - breaks <= _WIDEST_GAP:
            return run
        # The last line break stays one, so that what follows the padding still starts a line.
        return _escape(run.replace("\n", "", 1)) + "\n" if breaks else _escape(run)

    return _HIDDEN.sub(replace, text)


def _escape(run: str) -> str:
    parts = []
    for character, repeats in groupby(run):
        times = len(list(repeats))
        escape = f"\\u{{{ord(character):X}}}"
        parts.append(escape * times if times < 3 else f"{escape}{{×{times}}}")
    return "".join(parts)
