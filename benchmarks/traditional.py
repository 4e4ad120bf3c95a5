"""Character errors of traditional output on Taiwanese text.

    git clone https://github.com/DRCKnowledgeTeam/DRCD
    python benchmarks/traditional.py DRCD/DRCD_test.json [--readings McBopomofo/Source/Data]

Each clause is typed in full pinyin after the text of its paragraph, with no profile. A form error
is a character that is right in simplified script and has the wrong traditional form.
"""

import argparse
import json
import random
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from opencc import OpenCC
from pypinyin import lazy_pinyin

from ime import Config, Engine

MAX_PHRASE_LENGTH = 6
to_simplified = OpenCC("tw2s.json").convert


class TaiwanClause(NamedTuple):
    context: str
    text: str


def read_clauses(path: Path) -> Iterator[TaiwanClause]:
    for article in json.loads(path.read_text(encoding="utf-8"))["data"]:
        for text in (paragraph["context"] for paragraph in article["paragraphs"]):
            for match in re.finditer("[\u4e00-\u9fff]+", text):
                if 2 <= len(match[0]) <= 20:
                    yield TaiwanClause(text[: match.start()], match[0])


def spell_mainland(text: str) -> list[str]:
    return list(lazy_pinyin(to_simplified(text)))


def load_taiwan_speller(directory: Path) -> Callable[[str], list[str]]:
    """Return a function that spells by longest match in McBopomofo's phrases."""

    def read_rows(name: str) -> Iterator[list[str]]:
        return map(str.split, (directory / name).read_text(encoding="utf-8").splitlines())

    syllables = {row[1]: row[2].rstrip("12345") for row in read_rows("BPMFBase.txt")}
    readings: dict[str, list[str]] = {}
    for phrase, *zhuyin in read_rows("BPMFMappings.txt"):
        if all(each in syllables for each in zhuyin):
            readings.setdefault(phrase, [syllables[each] for each in zhuyin])

    def spell_taiwan(text: str) -> list[str]:
        spelled, start = spell_mainland(text), 0
        while start < len(text):
            ends = range(min(start + MAX_PHRASE_LENGTH, len(text)), start, -1)
            end = next((end for end in ends if text[start:end] in readings), start + 1)
            spelled[start:end] = readings.get(text[start:end], spelled[start:end])
            start = end
        return spelled

    return spell_taiwan


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure traditional output on DRCD.")
    parser.add_argument("path", type=Path, help="a JSON file of DRCD")
    parser.add_argument("--clauses", type=int, default=4000, help="the size of the random sample")
    parser.add_argument("--readings", type=Path, help="type Taiwan's readings, from this directory")
    arguments = parser.parse_args()
    spell = load_taiwan_speller(arguments.readings) if arguments.readings else spell_mainland
    clauses = random.Random(0).sample(list(read_clauses(arguments.path)), arguments.clauses)
    engine = Engine(config=Config(script="taiwan"))
    character_count = error_count = form_error_count = 0
    for context, expected in clauses:
        actual = engine.convert("'".join(spell(expected)), context, 1)[0].text
        actual = actual.ljust(len(expected))
        character_count += len(expected)
        texts = expected, actual, to_simplified(expected), to_simplified(actual)
        for expected_form, form, expected_character, character in zip(*texts, strict=False):
            error_count += form != expected_form
            form_error_count += form != expected_form and character == expected_character
    print(
        f"{character_count:,} characters: {error_count / character_count:.2%} errors,"
        f" {form_error_count / character_count:.3%} form errors"
    )


if __name__ == "__main__":
    main()
