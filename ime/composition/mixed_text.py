"""Converts arbitrary text: pinyin mixed with spaces, tones, digits, punctuation and hanzi.

The text is first mapped to a mask of the same length, in which letters are the keys to decode and
control characters stand for tone digits and for text that must be copied unchanged.
"""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

from ime.composition.candidate_generator import CandidateGenerator
from ime.composition.surrounding_text import SurroundingText
from ime.composition.token_spans import find_english_spans, find_token_spans
from ime.config import Config
from ime.decoder import MAX_KEYS, Candidate
from ime.pinyin.punctuation import (
    NUMBER_SEPARATORS,
    get_chinese_punctuation,
    is_ascii_digit,
    is_ascii_letter,
)
from ime.pinyin.splitting import count_syllables
from ime.rewriters.base import make_literal_candidate
from ime_ext.core.text import is_all_hanzi

# File extensions and top-level domains. None is valid pinyin that could follow a full stop.
_EXTENSIONS = (
    "cn|com|cpp|css|csv|docx|exe|html|jpg|js|json|md|net|org|pdf|png|py|rs|sh|toml|txt|yaml"
)
# In order: a URL, a code span, an e-mail address, a file or domain name, a path.
_LITERAL_TEXT = re.compile(
    rf"""(?: (?:https?|ftp|file|ssh):// | www\. ) [!#-+\--~]*[\w/]
    | ` [^`]+ `
    | (?<![\w.+-]) [\w.+-]+ @ [\w-]+ (?:\.[\w-]+)+
    | (?<![\w.-]) \w[\w.-]* \. (?:{_EXTENSIONS}) (?![\w-]|\.\w) (?:/[\w./-]*[\w/])?
    | (?<!\S) (?:~|\.\.?)? / [\w./-]+""",
    re.ASCII | re.VERBOSE,
)
_LATIN_WORD = re.compile("[A-Za-zÀ-ÖØ-öø-ɏḿＡ-Ｚａ-ｚ]+")
_COMBINING_TONE_MARKS = re.compile("[\u0300\u0301\u0304\u030c]")
_LITERAL_MASK = "\0"  # a character that is copied unchanged
_DROPPED_MASK = "\2"  # a space between pinyin and an English phrase
_TONE_MASK = "\1"  # a tone digit, which also separates syllables


class _OutputPiece(NamedTuple):
    """The conversion of one run of pinyin, or one copied character."""

    text: str
    may_be_punctuation: bool


def convert_mixed_text(
    generator: CandidateGenerator, input_text: str, context: str
) -> Iterator[Candidate]:
    """Convert `input_text`, which follows the text `context`.

    One run of pinyin, of at most `MAX_KEYS` characters, gives the whole candidate list. Any other
    input gives one candidate, or none if it is blank. `consumed` counts characters of `input_text`.
    """
    text = unicodedata.normalize("NFC", input_text).rstrip()
    indent = len(text) - len(text.lstrip())
    mask = _build_mask(text, has_tone_digits=not generator.config.shuangpin)
    mask = _mask_tokens(generator, mask, context)[indent:]
    key = "[A-Za-z];?" if generator.uses_semicolon_key else "[A-Za-z]"
    pinyin_run = rf"{key}(?:['’{_TONE_MASK} \t\u00a0\u3000]*{key})*{_TONE_MASK}?"
    if len(text) <= MAX_KEYS and re.fullmatch(f"{pinyin_run}'*", mask):
        generator.set_context(context)

        def adjust_consumed(candidate: Candidate) -> Candidate:
            consumed = indent + candidate.consumed
            return replace(
                candidate, consumed=consumed if consumed < len(text) else len(input_text)
            )

        return map(adjust_consumed, _generate_run_candidates(generator, mask))
    output, pieces = SurroundingText(context), []
    for match in re.finditer(f"(?s)({pinyin_run})|.", mask):
        if match[0] == _DROPPED_MASK:
            continue
        piece_text = text[indent + match.start()]
        if run := match[1]:
            generator.set_context(output.context)
            piece_text = generator.convert_sentence(_convert_run_to_keys(run), run).text
        pieces.append(_OutputPiece(piece_text, match[0] == piece_text and len(piece_text) == 1))
        output.extend_context(piece_text)
    converted = "".join(piece.text for piece in pieces)
    is_english = re.search("[A-Za-z0-9]", converted) and not any(map(is_all_hanzi, converted))
    if generator.config.punctuation == "chinese" and not is_english:
        converted = _convert_punctuation(pieces, context, generator.config)
    return iter([make_literal_candidate(converted, len(input_text))] if converted else [])


def _build_mask(text: str, has_tone_digits: bool) -> str:
    """Return the mask of `text`. `has_tone_digits` is false if digits can never be tones."""
    mask = text.replace(_TONE_MASK, _LITERAL_MASK).replace(_DROPPED_MASK, _LITERAL_MASK)
    mask = _LITERAL_TEXT.sub(lambda match: _LITERAL_MASK * len(match[0]), mask)
    mask = _LATIN_WORD.sub(lambda match: _mask_word(match[0]), mask)
    return _mask_tone_digits(mask) if has_tone_digits else mask


def _mask_tokens(generator: CandidateGenerator, mask: str, context: str) -> str:
    """Mask the tokens and the English phrases in `mask` as literal text."""
    characters = list(mask)
    for start, end in find_token_spans(generator, mask, context):
        characters[start:end] = _LITERAL_MASK * (end - start)
    for start, end in find_english_spans(generator, "".join(characters)):
        characters[start:end] = _LITERAL_MASK * (end - start)
        for space_index, letter_index in ((start - 1, start - 2), (end, end + 1)):
            is_space = 0 < space_index < len(mask) - 1 and mask[space_index] == " "
            is_beside_pinyin = is_space and is_ascii_letter(characters[letter_index])
            if is_beside_pinyin and not generator.config.english_spacing:
                characters[space_index] = _DROPPED_MASK
    return "".join(characters)


def _mask_word(word: str) -> str:
    """Return an ASCII key for each letter of `word`, with tone marks removed.

    An accented word that is not pinyin, such as café, is masked as literal text.
    """
    if word.isascii():
        return word
    toneless = _COMBINING_TONE_MARKS.sub("", unicodedata.normalize("NFKD", word))
    if toneless == unicodedata.normalize("NFKC", word) and len(toneless) == len(word):
        return toneless if toneless.isascii() else _LITERAL_MASK * len(word)  # full-width letters
    keys = toneless.lower().replace("u\u0308", "v")
    is_pinyin = len(keys) == len(word) and count_syllables(
        re.sub("(?<=[jqxy])v", "u", keys), allow_erhua=True
    )
    return keys if is_pinyin else _LITERAL_MASK * len(word)


def _mask_tone_digits(mask: str) -> str:
    """Mask the digits as tones if each follows exactly one syllable: ni3hao3, not wo3dianlai."""
    pairs = re.findall("(?<![A-Za-z])([A-Za-z]*)([0-9]+)", mask)
    if (len(pairs) > 1 or mask[-1:].isdigit()) and all(
        len(digits) == 1 and digits <= "5" and count_syllables(letters.lower()) == 1
        for letters, digits in pairs
    ):
        return re.sub("[0-5]", _TONE_MASK, mask).lower()
    return mask


def _convert_run_to_keys(run: str) -> str:
    """Return the decoder's keys for a run of pinyin, with an apostrophe for each separator.

    Capitals mark Latin text, so they are lowered if the run is valid pinyin of several syllables
    in title case (Beijing) or typed with Caps Lock (NIHAO).
    """
    keys = re.sub("[^A-Za-z;]", "'", run)
    is_stylistic = len(keys) > 4 if keys.isupper() else not re.search("[A-Z][A-Z]|^[a-z]", keys)
    return keys.lower() if is_stylistic and (count_syllables(keys.lower()) or 0) > 1 else keys


def _generate_run_candidates(generator: CandidateGenerator, run: str) -> Iterator[Candidate]:
    keys = _convert_run_to_keys(run)
    generated = generator.generate_candidates(keys, run)
    best, candidates = generated.best, generated.candidates
    if run.islower() or not keys.islower():
        return candidates
    # The capitals were lowered, but the run may be English, such as Like or CHINA: offer it second.
    return chain([next(candidates), make_literal_candidate(run, len(run), best)], candidates)


def _convert_punctuation(pieces: list[_OutputPiece], context: str, config: Config) -> str:
    """Join `pieces`, with Chinese punctuation outside numbers and Latin text."""
    text = "".join(piece.text for piece in pieces)
    output, output_texts = SurroundingText(context), []
    offset, follows_punctuation = 0, False
    for piece in pieces:
        offset += len(piece.text)
        if piece.text == " " and follows_punctuation:  # full-width punctuation needs no space
            continue
        output_text = piece.text
        if piece.may_be_punctuation and not _is_inside_latin_text(
            output.context[-4:], piece.text, text[offset : offset + 2]
        ):
            output_text = get_chinese_punctuation(
                piece.text, output.context, config.punctuation_map
            )
        follows_punctuation = output_text != piece.text
        output_texts.append(output_text)
        output.extend_context(output_text)
    return "".join(output_texts)


def _is_inside_latin_text(preceding_text: str, punctuation: str, following_text: str) -> bool:
    """Return whether `punctuation` joins ASCII letters or digits, or is the dot of a number.

    Before a hanzi, a dot stays only after the number of a list item.
    """
    previous = preceding_text[-1:]
    if is_ascii_digit(previous) and punctuation == ".":
        is_list_item = re.search(r"(?:^|\s)\d\d?\Z", preceding_text) is not None
        return is_list_item or not is_all_hanzi(following_text[:1])
    neighbours = previous, following_text.lstrip()[:1]
    return (punctuation in NUMBER_SEPARATORS or punctuation == "_") and all(
        is_ascii_letter(character) or is_ascii_digit(character) for character in neighbours
    )
