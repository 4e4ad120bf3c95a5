"""Finds where a token starts and ends among pinyin. Sessions and `Engine.convert` share it.

A token is ASCII text that is not converted: a URL, a path, an identifier, a version, a file name,
or a word with digits or punctuation. Its first character other than a letter is its separator.
"""

import re
from typing import NamedTuple

from ime.composition.candidate_generator import CandidateGenerator
from ime.decoder import MAX_KEYS, Candidate
from ime.pinyin.punctuation import get_chinese_punctuation, is_ascii_digit
from ime.pinyin.splitting import count_syllables
from ime.rewriters.latin_evidence import LatinSuffix, expects_latin, find_latin_suffix
from ime.rewriters.latin_vocabulary import LatinVocabulary
from ime_ext.core.text import is_all_hanzi
from ime_ext.decoder.syllable_graph import ABBREVIATED, CORRECTED

SEPARATORS = frozenset("./:@_-+#0123456789")
SENTENCE_SEPARATORS = ".:"  # these may instead end a Chinese clause
_URL_PREFIXES = ("www.", "http:", "https:", "ftp:", "file:", "mailto:", "ssh:")
# The start of a path, or of the host in an e-mail address or a URL, up to the end of the text.
_ADDRESS_PREFIX_PATTERN = r"(?:(?:^|[\s=\"'(])(?:~|\.\.?)?/|\w@|://)[\w./-]*\Z"
_MAX_ADDRESS_PREFIX_LENGTH = 200
_OPTION_PREFIX_PATTERN = r"(?:(?<![-A-Za-z0-9_])--|(?:\S |[^\w\s)\]-])-)\Z"
_DECISIVE_MARGIN = 2.0  # nats by which Latin text must lead before a label digit is part of it
# Outside Chinese text, fewer letters after `.` or `:` are often a name, even if they are pinyin.
_MIN_CLAUSE_LETTERS = 7
_MAX_TOKEN_END_LETTERS = 4  # between the last separator and pinyin, as the js of node.jsxiangmu
_MIN_CLAUSE_SCORE_PER_LETTER = -2.8  # nats; pinyin that is less probable is an identifier


class TokenSplit(NamedTuple):
    """Keys divided into a token and the Chinese that follows it."""

    token: str
    punctuation: str = ""  # the Chinese form of a `.` or `:` after `token`
    pinyin: str = ""
    converted_text: str = ""  # of `pinyin`

    @property
    def text(self) -> str:
        return self.token + self.punctuation + self.converted_text


def is_chinese_context(context: str) -> bool:
    """Return whether the last character before any trailing spaces is not ASCII."""
    return not context.rstrip(" ")[-1:].isascii()


def ends_in_address_prefix(context: str) -> bool:
    """Return whether `context` ends inside an address, at a separator: `~/`, `me@`, `/usr/`."""
    if not context.endswith((".", "/", ":", "@", "_", "-")):
        return False
    tail = context[-_MAX_ADDRESS_PREFIX_LENGTH:]
    return re.search(_ADDRESS_PREFIX_PATTERN, tail, re.ASCII) is not None


def ends_in_option_prefix(context: str) -> bool:
    """Return whether `context` ends in the hyphens of an option, as in `ls -` and `用--`."""
    return context.endswith("-") and bool(re.search(_OPTION_PREFIX_PATTERN, context[-4:]))


def ends_in_version_prefix(
    generator: CandidateGenerator, keys: str, best: Candidate, is_version_next: bool = False
) -> bool:
    """Return whether `keys` are full pinyin and then the `v` of a version, as in `shengjidaov`.

    `womenv` may also end in the syllable `nv`, so it needs `is_version_next`. The `v` of a known
    word, such as `dev`, is never a prefix. `best` is the conversion of `keys`.
    """
    if not keys.endswith("v") or generator.config.shuangpin or not count_syllables(keys[:-1]):
        return False
    suffix = _find_suffix(generator, keys, best)
    if suffix and suffix.word_length > 2:
        return False
    return is_version_next or not count_syllables(keys)


def is_digit_text(generator: CandidateGenerator, context: str, keys: str, best: Candidate) -> bool:
    """Return whether digits after `keys` continue a Latin word, whatever label they have.

    That is so after a word that was typed with a capital, a known word that clearly beats all
    Chinese, a letter with which no syllable starts, and anything but pinyin where the writer has
    left a space for Latin text. `best` is the conversion of `keys` after `context`.
    """
    if not best.words:
        return False
    if expects_latin(context) and _find_suffix(generator, keys, best):
        return True
    if ends_in_version_prefix(generator, keys, best):
        return True
    last_word = best.words[-1]
    if not last_word.text.isascii():
        return len(keys) == 1 and last_word.is_corrected[0]
    if not keys[-len(last_word.text) :].islower():
        return True
    suffix = _find_suffix(generator, keys, best)
    return bool(suffix and suffix.word_length and suffix.margin > _DECISIVE_MARGIN)


def find_token_start(
    generator: CandidateGenerator,
    context: str,
    keys: str,
    best: Candidate,
    separator: str,
    is_label: bool = False,
) -> int | None:
    """Return the offset in `keys` of the token that `separator` continues, or None.

    `best` is the conversion of `keys` after `context`. `is_label` is true if `separator` is a digit
    that would otherwise select a candidate.
    """
    if separator not in SEPARATORS:
        return None
    for prefix in _URL_PREFIXES:
        if (keys + separator).endswith(prefix):
            return len(keys) + 1 - len(prefix)
    is_digit = separator.isdigit()
    suffix = _find_suffix(generator, keys, best)
    if separator in "@_" or (not is_digit and ends_in_address_prefix(context)):
        return suffix.start if suffix and separator == "_" and suffix.word_length else 0
    start = suffix.start if suffix else 0
    # A known token must have more than the separator, unless that is rare after such keys.
    known_length = generator.vocabulary.get_longest_known_length(keys[start:] + separator, context)
    is_complete = suffix is not None and (is_digit or separator in "+#")
    if known_length > len(keys) - start + (not is_complete):
        return start
    if suffix is None:
        return None
    if expects_latin(context):
        return 0
    if is_digit and ends_in_version_prefix(generator, keys, best):
        return len(keys) - 1
    if is_label:
        return start if is_digit_text(generator, context, keys, best) else None
    if separator == "/" and not start and not is_all_hanzi(context[-1:]):
        return 0  # src/main is a path, but 他/她 is not
    return start if is_complete or suffix.is_plausible else None


def split_token(generator: CandidateGenerator, context: str, keys: str) -> TokenSplit:
    """Divide `keys`, which start with a token and follow `context`, at the end of the token.

    This changes the context of `generator`.
    """
    stem = keys.rstrip("abcdefghijklmnopqrstuvwxyz'")
    letters, separator = keys[len(stem) :], stem[-1:]
    if letters and not stem:  # after the hyphens of an option, or a dash typed as two hyphens
        is_dash = context.endswith("--") and is_all_hanzi(context[-3:-2])
        if is_dash and not _is_english(generator.vocabulary, letters):
            text = _convert_clause(generator, context, letters, min_hanzi_count=2)
            return TokenSplit("", "", letters, text) if text else TokenSplit(keys)
    if not separator or separator not in SEPARATORS or separator in "/@_-":
        return TokenSplit(keys)
    follows_number = len(stem) == 1 and is_ascii_digit(context[-1:])  # as in 429.nihao
    is_chinese = is_chinese_context(context) or follows_number
    is_sentence_end = separator in SENTENCE_SEPARATORS
    if not letters:
        if is_sentence_end and is_chinese and re.search(r"[\w+#/)].\Z", stem):
            is_scheme = keys.endswith(_URL_PREFIXES)
            return TokenSplit(keys) if is_scheme else _end_clause(generator, stem)
        return TokenSplit(keys)
    is_address = re.search(r"[/@]|^www\.", stem) or ends_in_address_prefix(context)
    if is_address or len(letters) > MAX_KEYS or _is_english(generator.vocabulary, letters):
        return TokenSplit(keys)
    if is_sentence_end and not is_chinese and len(letters) < _MIN_CLAUSE_LETTERS:
        return TokenSplit(keys)
    for length in range(min(_MAX_TOKEN_END_LETTERS + 1, len(letters) - 1)):
        token_end = letters[:length]
        if length == 0:
            split = _end_clause(generator, stem) if is_sentence_end else TokenSplit(stem)
        elif (length == 1 and separator.isdigit()) or generator.vocabulary.list_spellings(
            token_end
        ):
            split = TokenSplit(stem + token_end)
        else:
            continue
        min_hanzi_count = 2 if (is_sentence_end and not follows_number) or length else 1
        pinyin = letters[length:]
        if text := _convert_clause(generator, context + split.text, pinyin, min_hanzi_count):
            return split._replace(pinyin=pinyin, converted_text=text)
    return TokenSplit(keys)


def _find_suffix(generator: CandidateGenerator, keys: str, best: Candidate) -> LatinSuffix | None:
    return find_latin_suffix(keys, best, generator.vocabulary, bool(generator.config.shuangpin))


def _end_clause(generator: CandidateGenerator, stem: str) -> TokenSplit:
    """Return `stem` with its last key as Chinese punctuation. A plain word gets its usual case."""
    word, vocabulary = stem[:-1], generator.vocabulary
    punctuation = get_chinese_punctuation(stem[-1], "", generator.config.punctuation_map)
    spellings = vocabulary.list_spellings(word) if word.isalpha() and word.islower() else []
    return TokenSplit(spellings[0] if spellings else word, punctuation)


def _is_english(vocabulary: LatinVocabulary, letters: str) -> bool:
    """Return whether `letters` is an English word of over two letters, or two such words."""

    def is_word(text: str) -> bool:
        is_syllable = count_syllables(text) == 1  # the lexicon lists names such as Jie
        return len(text) > 2 and not is_syllable and bool(vocabulary.list_spellings(text))

    offsets = range(3, min(len(letters) - 2, 12))
    return is_word(letters) or any(
        is_word(letters[:offset]) and is_word(letters[offset:]) for offset in offsets
    )


def _convert_clause(
    generator: CandidateGenerator, context: str, keys: str, min_hanzi_count: int
) -> str:
    """Return the conversion of `keys` if they are probable pinyin, typed in full; otherwise ""."""
    is_shuangpin = bool(generator.config.shuangpin)
    if not is_shuangpin and not any(count_syllables(keys[:end]) for end in range(1, 7)):
        return ""
    generator.set_context(context)
    generated = generator.generate_candidates(keys)
    best = generated.best
    if not (best and best.nbest and best.nbest.ranking) or best.text[0].isascii():
        return ""
    top = best.nbest.ranking[0][1]
    is_exact = not top.flags & (ABBREVIATED | CORRECTED)
    is_probable = top.ngram_score > _MIN_CLAUSE_SCORE_PER_LETTER * (len(keys) + 2)
    has_enough_hanzi = sum(map(is_all_hanzi, best.text)) >= min_hanzi_count
    return next(generated.candidates).text if is_exact and is_probable and has_enough_hanzi else ""
