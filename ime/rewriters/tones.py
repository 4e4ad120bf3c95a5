"""Pinyin with tone marks."""

from collections.abc import Iterable, Iterator

from ime.decoder import DecodedWord
from ime.rewriters.tables import open_table

_PLAIN_LETTERS = str.maketrans(
    "āáǎàēéěèīíǐìōóǒòūúǔùǖǘǚǜüńňǹḿ", "aaaaeeeeiiiioooouuuuvvvvvnnnm", "\u0300\u0304\u030c"
)


def remove_tone_mark(syllable: str) -> str:
    """Return `syllable` as it is typed: `lǜ` gives `lv`."""
    return syllable.translate(_PLAIN_LETTERS)


def format_toned_pinyin(words: Iterable[DecodedWord]) -> str:
    """Return the syllables of `words` with dictionary tones, separated by spaces.

    A Latin word stays as it is, and so does a syllable that the tables lack for its character.
    """
    return " ".join(syllable for word in words for syllable in _add_tone_marks(word))


def _add_tone_marks(word: DecodedWord) -> Iterator[str]:
    if word.text.isascii():
        yield word.text
    elif len(word.text) != len(word.reading):
        yield from word.reading
    else:
        word_tones = open_table("word-tones.tsv").get_values(word.text)
        for index, (character, syllable) in enumerate(zip(word.text, word.reading, strict=True)):
            readings = word_tones[index : index + 1] + open_table("readings.tsv").get_values(
                character
            )
            yield next((each for each in readings if remove_tone_mark(each) == syllable), syllable)
