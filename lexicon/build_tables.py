"""Rebuilds the tables that TABLES.md lists, from the sources that it credits.

apt-get install unicode-cldr-core rime-data-stroke
git clone https://github.com/kfcd/chaizi && git clone https://github.com/openvanilla/McBopomofo
git clone https://github.com/BYVoid/OpenCC
python lexicon/build_tables.py --repositories . [TABLE ...]
"""

import argparse
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache
from itertools import product
from pathlib import Path
from xml.etree import ElementTree

from opencc import OpenCC
from pypinyin.phrases_dict import phrases_dict
from pypinyin.pinyin_dict import pinyin_dict

from ime.files.bundled import get_bundled_path
from ime.files.text import open_text
from ime.pinyin.lexicon import iter_lexicon_entries, open_lexicon
from ime.pinyin.script import RARE_FORM_SEPARATOR
from ime.pinyin.syllables import SYLLABLES
from ime.rewriters.tables import MAX_STROKES
from ime.rewriters.tones import remove_tone_mark
from ime_ext.core.text import is_all_hanzi

type Table = Mapping[str, Iterable[str]]

MAX_SYMBOLS = 8  # for one word
MAX_READINGS = 5
MAX_COMPONENTS = 5  # a longer decomposition is a list of strokes
MIN_COMMON_FORM_COUNT = 500  # occurrences in McBopomofo's corpus, for a position on the first page
MIN_PREFERRED_FORM_COUNT = 3  # occurrences, for a form to replace OpenCC's
MIN_READING_SHARE = 0.2  # of a character's occurrences, for a Taiwanese reading of it
# The names under which people type radicals, where these differ from the dictionary's reading.
RADICAL_NAMES = """
    丶dian 丨shu 丿pie 乛zhe 乚yi 亅gou 亠tou 亻ren 冫bing 冖bao 刂dao 讠yan 阝er 卩er 廴jian 宀bao
    宀mian 彳ren 彳chi 彡san 忄xin 扌shou 氵shui 犭quan 纟si 糹si 糸si 艹cao 艸cao 辶zou 辶zhi 辵zou
    饣shi 攵wen 灬huo 礻shi 衤yi 疒bing 钅jin 罒si 囗kou 夂wen 虍hu 丷ba 乂cha 长chang 行xing
"""
# Everyday names that CLDR lacks, each with its symbols.
EXTRA_SYMBOLS = """
    摄氏度℃ 华氏度℉ 平方米㎡ 正负号± 无穷∞ 对号✓ 圆周率π 阿尔法α 贝塔β 伽马γ
    德尔塔δΔ 西格玛σΣ 欧米伽ωΩ 赞👍 点赞👍 爱心❤ 笑哭😂 加油💪 谢谢🙏 生日快乐🎂
"""


def build_symbol_table(annotations_path: Path) -> dict[str, list[str]]:
    """Map words to symbols: first those that CLDR names so, then those with it as a keyword."""
    named, tagged = defaultdict(list), defaultdict(list)
    for entry in ElementTree.parse(annotations_path).iter("annotation"):
        symbol = entry.attrib["cp"]
        # Terminals disagree on the width of joined emoji, and a skin tone cannot stand alone.
        if len(symbol) == 1 and not symbol.isascii() and not "🏻" <= symbol <= "🏿":
            for word in (entry.text or "").split(" | "):
                if entry.get("type") == "tts":
                    named[word].append(symbol)
                elif unicodedata.category(symbol) != "Sc" or word[-1] in "元币镑":  # not 中国 for ¥
                    tagged[word].append(symbol)
    for item in EXTRA_SYMBOLS.split():
        word = "".join(filter(is_all_hanzi, item))
        named[word] += item[len(word) :]
    return {
        word: list(dict.fromkeys(named[word] + tagged[word]))[:MAX_SYMBOLS]
        for word in {*named, *tagged}
        if is_all_hanzi(word)
    }


def build_reading_table() -> Table:
    return {
        chr(code): toned_readings.split(",")[:MAX_READINGS]
        for code, toned_readings in pinyin_dict.items()
        if is_all_hanzi(chr(code))
    }


def build_word_tone_table() -> Table:
    """List the words in which a character has another tone than its first for that syllable."""

    def has_first_tone(character: str, toned: str) -> bool:
        readings = pinyin_dict.get(ord(character), "").split(",")
        syllable = remove_tone_mark(toned)
        first = next((each for each in readings if remove_tone_mark(each) == syllable), None)
        return character in "一不" or first == toned  # dictionaries do not write tone sandhi

    table = {word: [readings[0] for readings in rows] for word, rows in phrases_dict.items()}
    return {
        word: toned
        for word, toned in table.items()
        if word in get_word_readings() and not all(map(has_first_tone, word, toned, strict=True))
    }


@cache
def get_word_readings() -> dict[str, dict[tuple[str, ...], float]]:
    """Return {word: {reading: ln P(word)}} for the bundled lexicon."""
    readings: dict[str, dict[tuple[str, ...], float]] = defaultdict(dict)
    for entry in iter_lexicon_entries(open_lexicon(get_bundled_path("words.bin"))):
        readings[entry.text][entry.reading] = entry.unigram_log_prob
    return dict(readings)


def invert_table(codes_by_character: Table) -> Table:
    """Map each code, without its apostrophes, to its characters, the most frequent first."""

    def get_log_prob(character: str) -> float:
        return max(get_word_readings().get(character, {}).values(), default=-100)

    characters: dict[str, dict[str, None]] = defaultdict(dict)
    for character in sorted(codes_by_character, key=get_log_prob, reverse=True):
        for code in codes_by_character[character]:
            characters[code.replace("'", "")][character] = None
    return characters


def read_rows(path: Path, separator: str | None = None) -> Iterator[list[str]]:
    with open_text(path) as lines:
        yield from (line.strip().split(separator) for line in lines if line[0] not in "#\n")


def read_stroke_sequences(dictionary_path: Path) -> dict[str, set[str]]:
    """Map each character that has a reading to its stroke sequences in Rime's dictionary."""
    sequences = defaultdict(set)
    for character, *fields in read_rows(dictionary_path, "\t"):
        if fields and len(character) == 1 and ord(character) in pinyin_dict:
            sequences[character].add(fields[0])
    return sequences


def build_stroke_table(dictionary_path: Path) -> Table:
    return {
        character: sorted({sequence[:MAX_STROKES] for sequence in sequences})
        for character, sequences in read_stroke_sequences(dictionary_path).items()
    }


def build_stroke_index(dictionary_path: Path) -> Table:
    """Index the characters of the main CJK block by their whole stroke sequence."""
    sequences = read_stroke_sequences(dictionary_path)
    return invert_table({each: sequences[each] for each in sequences if "一" <= each <= "\u9fff"})


def build_component_table(directory: Path) -> Table:
    """Map each character to its decompositions, each written as the pinyin of its components."""
    names = defaultdict(list)
    for item in RADICAL_NAMES.split():
        names[item[0]].append(item[1:])

    def get_names(component: str) -> list[str]:
        reading = pinyin_dict.get(ord(component[0]), "").partition(",")[0]
        return names.get(component) or ([remove_tone_mark(reading)] if reading else [])

    table: dict[str, dict[str, None]] = defaultdict(dict)
    rows = (
        row for name in ("jt", "ft") for row in read_rows(directory / f"chaizi-{name}.txt", "\t")
    )
    for character, *decompositions in rows:
        for components in map(str.split, decompositions):
            if is_all_hanzi(character) and 2 <= len(components) <= MAX_COMPONENTS:
                for code in map("'".join, product(*map(get_names, components))):
                    table[character][code] = None
    return table


def read_taiwan_counts(data_directory: Path) -> Counter[str]:
    rows = read_rows(data_directory / "phrase.occ")
    return Counter({word: int(count) for word, count in rows if is_all_hanzi(word)})


def build_form_table(data_directory: Path, characters_path: Path) -> Table:
    """Map simplified characters and words to their forms in Taiwan, the most frequent first.

    A word is listed only if it has several forms, or if OpenCC gives another.
    """
    to_taiwan, to_simplified = OpenCC("s2tw.json").convert, OpenCC("tw2s.json").convert
    to_taiwan_variant = OpenCC("t2tw.json").convert
    counts = read_taiwan_counts(data_directory)
    forms_by_word = defaultdict(list)
    for character, *forms in read_rows(characters_path):
        if len(forms) > 1:
            forms_by_word[character] = [*map(to_taiwan_variant, forms), *forms]
    for form in counts:
        if len(form) > 1 and to_simplified(form) in get_word_readings():
            forms_by_word[to_simplified(form)].append(form)
    table = {}
    for word, forms in forms_by_word.items():
        default = to_taiwan(word)
        forms = sorted(dict.fromkeys([default, *forms]), key=counts.__getitem__, reverse=True)
        # The corpus writes every 臺 as 台, so its counts do not compare the two.
        is_comparable = "臺" not in default or "台" not in forms[0]
        if counts[forms[0]] < MIN_PREFERRED_FORM_COUNT or not is_comparable:
            forms.sort(key=default.__ne__)
        threshold = MIN_COMMON_FORM_COUNT if len(word) == 1 else MIN_PREFERRED_FORM_COUNT
        common = [forms[0], *(form for form in forms[1:] if counts[form] >= threshold)]
        rare = [form for form in forms if form not in common]
        if len(forms) > 1:
            table[word] = [*common, RARE_FORM_SEPARATOR, *rare] if rare else common
    return table


def build_taiwan_reading_table(data_directory: Path) -> Table:
    """Map the lexicon's words to their readings in Taiwan, where the lexicon lacks those."""
    to_simplified, counts = OpenCC("tw2s.json").convert, read_taiwan_counts(data_directory)
    syllables = {
        zhuyin: pinyin.rstrip("12345").replace("lue", "lve").replace("nue", "nve")
        for _, zhuyin, pinyin, *_ in read_rows(data_directory / "BPMFBase.txt")
    }
    readings: dict[str, set[tuple[str, ...]]] = defaultdict(set)
    syllable_counts: dict[str, Counter[str]] = defaultdict(Counter)
    for form, *zhuyin in (
        *read_rows(data_directory / "BPMFMappings.txt"),
        *read_rows(data_directory / "heterophony1.list"),
    ):
        word, reading = to_simplified(form), tuple(syllables.get(each, "") for each in zhuyin)
        if counts[form] and len(word) == len(reading) and set(SYLLABLES).issuperset(reading):
            readings[word].add(reading)
            for character, syllable in zip(word, reading, strict=True):
                syllable_counts[character][syllable] += counts[form]
    for character, counter in syllable_counts.items():
        min_count = counter.total() * MIN_READING_SHARE
        readings[character].update((each,) for each in counter if counter[each] >= min_count)
    known = get_word_readings()
    return {
        word: sorted(map("'".join, missing))
        for word in readings.keys() & known.keys()
        if (missing := readings[word] - known[word].keys())
    }


def write_table(name: str, rows: Table) -> None:
    lines = sorted(f"{key}\t{' '.join(values)}\n" for key, values in rows.items() if values)
    Path(__file__).with_name(name).write_bytes("".join(lines).encode())
    print(f"{name}: {len(lines):,} lines")


def main() -> None:
    parser = argparse.ArgumentParser(description="Rebuild the bundled tables.")
    parser.add_argument("tables", nargs="*", help="file names; the default is all")
    parser.add_argument("--share", type=Path, default="/usr/share", help="Debian's data directory")
    parser.add_argument("--repositories", type=Path, default=".", help="the clones' directory")
    arguments = parser.parse_args()
    annotations = arguments.share / "unicode/cldr/common/annotations/zh.xml"
    strokes = arguments.share / "rime-data/stroke.dict.yaml"
    chaizi = arguments.repositories / "chaizi"
    taiwan = arguments.repositories / "McBopomofo/Source/Data"
    characters = arguments.repositories / "OpenCC/data/dictionary/STCharacters.txt"
    builders: dict[str, Callable[[], Table]] = {
        "symbols.tsv": lambda: build_symbol_table(annotations),
        "readings.tsv": build_reading_table,
        "word-tones.tsv": build_word_tone_table,
        "strokes.tsv": lambda: build_stroke_table(strokes),
        "stroke-index.tsv": lambda: build_stroke_index(strokes),
        "components.tsv": lambda: build_component_table(chaizi),
        "component-index.tsv": lambda: invert_table(build_component_table(chaizi)),
        "traditional-forms.tsv": lambda: build_form_table(taiwan, characters),
        "taiwan-readings.tsv": lambda: build_taiwan_reading_table(taiwan),
    }
    for name in arguments.tables or builders:
        write_table(name, builders[name]())


if __name__ == "__main__":
    main()
