"""Which of a part's words may be repeated outside the card's masked text."""

from collections.abc import Iterable, Iterator

from signoff.effects.words import Word

_QUOTES_AND_BLANKS = str.maketrans("", "", "'\"\\ \t\n")


class ShownText:
    def __init__(self, text: str) -> None:
        self.text = text
        self._bare = text.translate(_QUOTES_AND_BLANKS)

    def first_words(self, words: Iterable[Word], most_chars: int) -> Iterator[str]:
        """Those that it shows one after another. A masked password may also stand elsewhere, as a user's name."""
        bare, length = "", 0
        for word in (each.value for each in words):
            if length + len(word) > most_chars or "\n" in word or word not in self.text:
                return
            bare, length = bare + word.translate(_QUOTES_AND_BLANKS), length + len(word) + 1
            if bare not in self._bare:
                return
            yield word
