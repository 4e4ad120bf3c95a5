"""Applies the tokenizer to a whole text, for `Engine.convert`."""

import re
from collections.abc import Iterator
from enum import Enum, auto
from itertools import groupby

from ime.composition.candidate_generator import CandidateGenerator
from ime.composition.tokenizer import (
    SEPARATORS,
    ends_in_option_prefix,
    ends_in_version_prefix,
    find_token_start,
    split_token,
)
from ime.pinyin.splitting import count_syllables

_MAX_STEM_LENGTH = 40  # letters before a separator that are decoded
_MAX_TOKEN_LENGTH = 200
_LETTERS = re.compile("[A-Za-z]+")
_TOKEN_REST = re.compile(rf"[\w./:@+#-]{{0,{_MAX_TOKEN_LENGTH}}}", re.ASCII)
_VERSION = re.compile(r"v\d{1,4}\.\d")
_SPACED_WORDS = re.compile("(?<![A-Za-z'’])[A-Za-z]+(?: [A-Za-z]+)+(?![A-Za-z'’])")
_CHINESE_CONTEXT = "，"  # stands for pinyin before a token, which is not converted yet
_MIN_CLEAR_LENGTH = 3  # a shorter English word is as likely to be initials
_MIN_HOMOGRAPH_LENGTH = 4  # shorter pinyin, such as he or de, joins English words as Chinese


class _WordType(Enum):
    ENGLISH = auto()
    EITHER = auto()  # English among English words
    PINYIN = auto()


def find_token_spans(
    generator: CandidateGenerator, text: str, context: str
) -> Iterator[tuple[int, int]]:
    """Yield the (start, end) offsets of the tokens in `text`, which follows `context`."""
    offset = 0
    while match := _LETTERS.search(text, offset):
        start, stem_end = match.span()
        context = (context + text[offset:start])[-_MAX_STEM_LENGTH:]
        is_option = ends_in_option_prefix(context)
        token_offset = 0 if is_option else _find_start(generator, context, text, start, stem_end)
        if token_offset is None:
            is_english = bool(generator.vocabulary.list_spellings(match[0][:_MAX_STEM_LENGTH]))
            is_pinyin = not is_english or count_syllables(match[0])
            offset, context = stem_end, _CHINESE_CONTEXT if is_pinyin else context + match[0]
            continue
        if token_offset:
            start, context = start + token_offset, _CHINESE_CONTEXT
        end = _find_end(generator, context, text, start)
        if end > stem_end or (is_option and end > start):  # a plain word is left to the decoder
            yield start, end
        offset, context = max(end, stem_end), context + text[start:end]


def find_english_spans(generator: CandidateGenerator, text: str) -> Iterator[tuple[int, int]]:
    """Yield the (start, end) offsets of the phrases of several English words in `text`."""
    if not generator.config.english:
        return
    for phrase in _SPACED_WORDS.finditer(text):
        matches = list(_LETTERS.finditer(text, *phrase.span()))
        types = [_classify_word(generator, match[0]) for match in matches]
        english_count = types.count(_WordType.ENGLISH)
        # Where most words are English, so is a short one between them that could be pinyin.
        if english_count > 2 and 3 * types.count(_WordType.PINYIN) <= english_count:
            types = [
                _WordType.EITHER if each is _WordType.PINYIN and len(match[0]) <= 3 else each
                for match, each in zip(matches, types, strict=True)
            ]
        pairs = zip(matches, types, strict=True)
        for is_pinyin, group in groupby(pairs, lambda pair: pair[1] is _WordType.PINYIN):
            words = list(group)
            indexes = [index for index, pair in enumerate(words) if pair[1] is _WordType.ENGLISH]
            if is_pinyin or not indexes:
                continue
            if len(words) == len(matches) and len(indexes) > 1:
                yield phrase.span()
            elif len(indexes) > 1:
                yield words[indexes[0]][0].start(), words[indexes[-1]][0].end()


def _find_start(
    generator: CandidateGenerator, context: str, text: str, start: int, end: int
) -> int | None:
    """Return the offset from `start` of a token that the letters `text[start:end]` end in."""
    separator, stem_start = text[end : end + 1], max(start, end - _MAX_STEM_LENGTH)
    if separator not in SEPARATORS or not generator.config.english:
        return None
    keys = text[stem_start:end]
    is_full_pinyin = not generator.config.shuangpin and count_syllables(text[start:end].lower())
    is_version_next = _VERSION.match(text, end - 1) is not None
    if is_full_pinyin and separator != "_" and not is_version_next:
        return None
    generator.set_context(context)
    best = generator.generate_candidates(keys).best
    # A digit before pinyin is a quantity, as in mt3dian, unless it clearly follows a Latin word.
    unit = re.match(r"\d+([a-z]{2,})", text[end : end + _MAX_TOKEN_LENGTH])
    is_quantity = bool(unit and len(keys) > 1 and count_syllables(unit[1]))
    if best is None:
        return None
    if is_version_next and ends_in_version_prefix(generator, keys, best, is_version_next):
        return end - 1 - start
    if is_full_pinyin and separator != "_":
        return None
    offset = find_token_start(generator, context, keys, best, separator, is_quantity)
    return None if offset is None else stem_start - start + offset


def _find_end(generator: CandidateGenerator, context: str, text: str, start: int) -> int:
    """Return the end of the token at `start`: before the first pinyin, or the last full stop."""
    match = _TOKEN_REST.match(text, start)
    keys = match[0] if match else ""
    for letters in _LETTERS.finditer(keys):
        split = split_token(generator, context, keys[: letters.end()])
        if split.pinyin and keys[letters.end() :][:1] not in ("@", "/", "_"):
            return start + len(split.token)
    return start + len(split_token(generator, context, keys).token)


def _classify_word(generator: CandidateGenerator, word: str) -> _WordType:
    is_known = len(word) <= _MAX_STEM_LENGTH and bool(generator.vocabulary.list_spellings(word))
    if word in ("a", "i", "I"):
        return _WordType.EITHER
    if not generator.config.shuangpin and count_syllables(word.lower()):
        is_homograph = is_known and len(word) >= _MIN_HOMOGRAPH_LENGTH
        return _WordType.EITHER if is_homograph else _WordType.PINYIN
    if is_known:
        return _WordType.ENGLISH if len(word) >= _MIN_CLEAR_LENGTH else _WordType.EITHER
    return _WordType.PINYIN if generator.config.shuangpin else _WordType.EITHER
