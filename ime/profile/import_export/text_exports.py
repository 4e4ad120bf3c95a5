"""Reads the text exports of Baidu, Gboard, Pinyin Jiajia, pyim, QQ Pinyin and Ziguang."""

import re
from collections.abc import Iterator

from ime.pinyin.syllables import SYLLABLES
from ime.profile.import_export.readings import ANY_SYLLABLE
from ime.profile.import_export.rows import ImportRow, PhraseRow, SkippedRow, WordRow
from ime.profile.import_export.text_lines import enumerate_data_lines
from ime.profile.import_export.weights import make_word_row
from ime.profile.import_export.word_lists import read_word_list

BAIDU_PATTERN = re.compile(r"([^\s(]+)\(([A-Za-z|]+)\)(?:\s+(\d+))?")  # WORD(PIN|YIN) COUNT
# PIN'YIN WORD COUNT, and on some lines a comma, an abbreviation and its count.
QQ_PATTERN = re.compile(r"([a-z']+) (\S+) (\d+)(?P<abbreviation>, [a-z']+ \d+)?")
QQ_PHRASE_PATTERN = re.compile(r"([A-Za-z]+)=(\d{1,6}),(.+)")  # KEYS=POSITION,TEXT
ZIGUANG_HEADER_PATTERN = re.compile(r"(名称|作者|编辑)=.*")
PYIM_PATTERN = re.compile(r"([a-z]+(?:-[a-z]+)*)((?: +\S+)+)")  # PIN-YIN WORD WORD ...
GBOARD_HEADER = "# Gboard Dictionary"
_JIAJIA_CHARACTER_PATTERN = re.compile(r"([\u3400-\u9fff])([a-z]*)")  # a hanzi, and its syllable
_JIAJIA_LINE_PATTERN = re.compile(rf"(?:{_JIAJIA_CHARACTER_PATTERN.pattern})+")
_SYLLABLES = frozenset(SYLLABLES) | {"lue", "nue"}


def read_baidu(lines: list[str]) -> Iterator[ImportRow]:
    """Yield the rows of a Baidu mobile export. Its desktop export is a plain word list."""
    for line_number, line in enumerate_data_lines(lines):
        if match := BAIDU_PATTERN.fullmatch(line.strip()):
            yield make_word_row(line_number, match[1], match[2].replace("|", " "), match[3] or "")
        else:
            yield SkippedRow(line_number, "it is not WORD(PIN|YIN) COUNT")


def read_qq(lines: list[str]) -> Iterator[ImportRow]:
    for line_number, line in enumerate_data_lines(lines):
        if match := QQ_PATTERN.fullmatch(line.strip()):
            yield make_word_row(line_number, match[2], match[1], match[3])
        else:
            yield SkippedRow(line_number, "it is not PINYIN WORD COUNT")


def read_qq_phrases(lines: list[str]) -> Iterator[ImportRow]:
    for line_number, line in enumerate_data_lines(lines):
        if (match := QQ_PHRASE_PATTERN.fullmatch(line.strip())) and int(match[2]):
            yield PhraseRow(line_number, match[1], match[3], int(match[2]) - 1)
        elif not line.startswith(";"):
            yield SkippedRow(line_number, "it is not KEYS=POSITION,TEXT")


def read_ziguang(lines: list[str]) -> Iterator[ImportRow]:
    """Yield the rows of a word list that starts with `名称=`, `作者=` and `编辑=` lines."""
    return read_word_list(["" if ZIGUANG_HEADER_PATTERN.match(line) else line for line in lines])


def read_pyim(lines: list[str]) -> Iterator[ImportRow]:
    """Yield a row for each word of each line. A line's earlier words get higher weights."""
    for line_number, line in enumerate_data_lines(lines):
        if match := PYIM_PATTERN.fullmatch(line.strip()):
            words = match[2].split()
            for index, word in enumerate(words):
                yield WordRow(line_number, word, match[1], len(words) - index)
        elif not line.startswith(";"):
            yield SkippedRow(line_number, "it is not PIN-YIN WORD ...")


def read_gboard(lines: list[str]) -> Iterator[ImportRow]:
    """Yield the rows `SHORTCUT TAB WORD TAB LOCALE`. The shortcut may be empty."""
    for line_number, line in enumerate_data_lines(lines):
        shortcut, text = [*line.split("\t"), ""][:2]
        if text.strip():
            yield WordRow(line_number, text.strip(), shortcut.strip(), 1, may_be_shortcut=True)
        else:
            yield SkippedRow(line_number, "it is not SHORTCUT and WORD with a tab between")


def read_jiajia(lines: list[str]) -> Iterator[ImportRow]:
    """Yield words in which any hanzi may be followed by its syllable: `重chong山路`."""
    for line_number, line in enumerate_data_lines(lines):
        if _JIAJIA_LINE_PATTERN.fullmatch(line.strip()):
            characters, syllables = zip(*_JIAJIA_CHARACTER_PATTERN.findall(line), strict=True)
            pinyin = " ".join(syllable or ANY_SYLLABLE for syllable in syllables)
            yield WordRow(line_number, "".join(characters), pinyin, 1)
        else:
            yield SkippedRow(line_number, "it is not hanzi with optional syllables")


def is_jiajia(sample_lines: list[str]) -> bool:
    """Return whether the lines have Latin letters, and those only as a syllable after a hanzi."""
    lines = [line.strip() for _, line in enumerate_data_lines(sample_lines)]
    latin_runs = set(re.findall("[A-Za-z]+", " ".join(lines)))
    has_syllables = bool(latin_runs) and latin_runs <= _SYLLABLES
    return has_syllables and all(map(_JIAJIA_LINE_PATTERN.fullmatch, lines))
