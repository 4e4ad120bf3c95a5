"""Builds names.bin: the surnames and given names of Chinese personal names, with readings."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import product
from pathlib import Path

from pypinyin import lazy_pinyin

from ime.decoder.names import write_name_model
from ime.files.text import open_text
from ime.pinyin.lexicon import LexiconEntry
from ime.pinyin.syllables import SYLLABLES
from ime.recipe.vocabulary.word_lists import iter_word_list_rows
from ime_ext.core.text import is_all_hanzi

# ln P(a word of running text is a personal name that the n-gram model lacks).
_NAME_LOG_PROB = -6.5
_MIN_SURNAME_COUNT = 12
_MAX_GIVEN_NAME_COUNT = 64_000
_MIN_CHARACTER_COUNT = 3  # in given names, for a character to be a given name by itself
_MAX_COMBINED_CHARACTERS = 500  # the commonest per position, whose pairs need not have been seen
_DISCOUNT = 0.8  # of a two-character name's count, in favour of its characters' probabilities
_SINGLE_CHARACTER_SHARE = 0.2  # of people. A list of distinct names understates it.
_MIN_READING_SHARE = 0.2
_COMPOUND_SURNAMES = """
    欧阳 司马 上官 诸葛 东方 皇甫 尉迟 公孙 慕容 长孙 宇文 司徒 夏侯 令狐 端木 南宫 独孤 轩辕 西门
    申屠 闻人 澹台 万俟 濮阳 淳于 太史 钟离 赫连 呼延 司空 拓跋 单于 鲜于
"""
# Model-labelled readings of the surnames that have several as words, the commonest first.
_SURNAME_READINGS = """
    曾:zeng 单:shan 解:xie 仇:qiu 区:ou 朴:piao 查:zha,cha 盖:gai,ge 乐:yue,le 翟:zhai,di
    覃:qin,tan 缪:miao 种:chong 秘:bi 折:she 繁:po 员:yun 句:gou 召:shao 隗:wei,kui
    都:du 长:chang 重:chong 柏:bai,bo 薄:bo 卜:bu 车:che 传:chuan 藏:zang 乜:nie 粘:nian 尉:wei,yu
    宓:mi,fu 郇:xun,huan 阚:kan 蔚:yu,wei 祭:zhai 洗:xian 贲:ben 晟:cheng 莘:shen 郗:xi,chi 厍:she
    尉迟:yu'chi 万俟:mo'qi 长孙:zhang'sun 澹台:tan'tai 单于:chan'yu 谌:chen,shen
"""


def build_name_model(input_directory: Path, output_path: Path) -> None:
    """Read `word-lists/names--*.txt`, a name per line, and the readings of the `phrases` lists."""
    directory = input_directory / "word-lists"
    surname_counts: Counter[str] = Counter()
    given_counts: Counter[str] = Counter()
    for surname, given_name in _iter_names(directory):
        surname_counts[surname] += 1
        given_counts[given_name] += 1
    given_probabilities = _estimate_given_names(given_counts)
    readings = _estimate_readings(directory, surname_counts, given_counts)

    surname_readings = dict(item.split(":") for item in _SURNAME_READINGS.split())
    surnames = []
    for surname, count in surname_counts.items():
        if count >= _MIN_SURNAME_COUNT or len(surname) > 1:
            log_prob = _NAME_LOG_PROB + math.log(count / surname_counts.total())
            spellings = surname_readings.get(surname) or "'".join(lazy_pinyin(surname))
            for rank, spelling in enumerate(spellings.split(",")):
                surnames.append(LexiconEntry(surname, tuple(spelling.split("'")), -rank, log_prob))
    given_names = []
    for name, probability in given_probabilities.items():
        for choice in product(*(readings[character].items() for character in name)):
            syllables, log_probs = zip(*choice, strict=True)
            given_names.append(LexiconEntry(name, syllables, sum(log_probs), math.log(probability)))
    syllables_known = set(SYLLABLES).issuperset
    write_name_model(
        output_path,
        [entry for entry in surnames if syllables_known(entry.reading)],
        [entry for entry in given_names if syllables_known(entry.reading)],
    )


def _iter_names(word_list_directory: Path) -> Iterator[tuple[str, str]]:
    """Yield (surname, given name) for each line that is a name of two to four hanzi."""
    compound_surnames = set(_COMPOUND_SURNAMES.split())
    for path in sorted(word_list_directory.glob("names--*.txt")):
        with open_text(path) as stream:
            for name in filter(is_all_hanzi, map(str.strip, stream)):
                length = 2 if name[:2] in compound_surnames else 1
                if 1 <= len(name) - length <= 2:
                    yield name[:length], name[length:]


def _estimate_given_names(counts: Counter[str]) -> dict[str, float]:
    """Return P(given name) for the `_MAX_GIVEN_NAME_COUNT` most probable ones."""
    first_counts: Counter[str] = Counter()
    last_counts: Counter[str] = Counter()
    single_counts: Counter[str] = Counter()
    pairs = {name: count for name, count in counts.items() if len(name) == 2}
    for name, count in counts.items():
        single_counts.update(dict.fromkeys(name, count if len(name) == 2 else 20 * count))
        if len(name) == 2:
            first_counts[name[0]] += count
            last_counts[name[1]] += count
    pair_total, single_total = first_counts.total(), single_counts.total()
    backoff_count = _DISCOUNT * len(pairs)
    combinations = product(
        *(dict(each.most_common(_MAX_COMBINED_CHARACTERS)) for each in (first_counts, last_counts))
    )
    probabilities: dict[str, float] = {}
    for name in [*pairs, *map("".join, combinations)]:
        independent = first_counts[name[0]] * last_counts[name[1]] / pair_total**2
        smoothed_count = max(pairs.get(name, 0) - _DISCOUNT, 0) + backoff_count * independent
        probabilities[name] = (1 - _SINGLE_CHARACTER_SHARE) * smoothed_count / pair_total
    singles = {
        character: _SINGLE_CHARACTER_SHARE * count / single_total
        for character, count in single_counts.items()
        if count >= _MIN_CHARACTER_COUNT
    }
    ranked = sorted(probabilities, key=probabilities.__getitem__, reverse=True)
    return singles | {name: probabilities[name] for name in ranked[:_MAX_GIVEN_NAME_COUNT]}


def _estimate_readings(
    word_list_directory: Path, surname_counts: Counter[str], given_counts: Counter[str]
) -> dict[str, dict[str, float]]:
    """Return {character: {syllable: ln P(syllable | character)}} within given names.

    The estimate counts the listed phrases that parse as names, plus the dictionary's reading.
    """
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for character in set("".join(given_counts)):
        counts[character][lazy_pinyin(character)[0]] += 2
    for text, reading, _ in iter_word_list_rows(word_list_directory, "phrases"):
        if (
            len(text) == len(reading) == 3
            and surname_counts[text[0]] >= 1000
            and text[1:] in given_counts
        ):
            for character, syllable in zip(text[1:], reading[1:], strict=True):
                counts[character][syllable] += 1
    return {
        character: {
            syllable: math.log(count / syllable_counts.total())
            for syllable, count in syllable_counts.items()
            if count >= _MIN_READING_SHARE * syllable_counts.total()
        }
        for character, syllable_counts in counts.items()
    }
