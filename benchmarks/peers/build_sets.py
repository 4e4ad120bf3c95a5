"""Builds the evaluation sets from their public sources. README.md describes the sets.

It needs git and `pip install jieba markdown-it-py`. Nothing in it depends on ime's own models.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import accumulate, islice, pairwise
from pathlib import Path
from random import Random
from typing import NamedTuple

import click
import jieba
from halves import write_set
from opencc import OpenCC
from platformdirs import user_cache_path
from pypinyin import lazy_pinyin
from set_sources import HANZI, NOVEL, TECHNICAL, SourceParagraph, SourceReader

from ime.errors import ImeError
from ime.evaluation.conversion_cases import ConversionCase
from ime.models.neural.bert.keystrokes import abbreviate_random_syllables, type_with_typo
from ime.pinyin.syllables import SYLLABLE_ALIASES, SYLLABLES

MAX_CONTEXT_LENGTH = 64  # characters
CLAUSE_LENGTHS, TYPO_CLAUSE_LENGTHS, MIXED_LENGTHS = range(2, 25), range(4, 13), range(4, 40)
MAX_SPAN_WORDS = 3
CLAUSE_COUNT, AUTHOR_ROW_COUNT = 1500, 5000
COLD_SOURCES = ("chat", "social", "general")

_HANZI_RUN = re.compile(f"[{HANZI}]+")
_LATIN_WORD = re.compile("[A-Za-z]+")
_MIXED_RUN = re.compile(f"[{HANZI}A-Za-z0-9 _./-]+")
_VALID_SYLLABLES = frozenset(SYLLABLES)
_SIMPLIFIER = OpenCC("t2s")


class ReadClause(NamedTuple):
    """A run of hanzi, with one syllable for each."""

    context: str
    text: str
    syllables: Sequence[str]

    def make_case(self, keys: str | None = None) -> ConversionCase:
        """The default `keys` are full pinyin."""
        keys = keys or join_syllables(self.syllables)
        return ConversionCase(self.context[-MAX_CONTEXT_LENGTH:], keys, self.text)

    def get_span(self, start: int, end: int) -> ReadClause:
        context = self.context + self.text[:start]
        return ReadClause(context, self.text[start:end], self.syllables[start:end])

    def find_word_boundaries(self) -> list[int]:
        return [0, *accumulate(map(len, jieba.cut(self.text)))]


def join_syllables(syllables: Sequence[str]) -> str:
    """Join with an apostrophe where a syllable could be read as part of the previous one."""
    keys = syllables[0]
    for previous, syllable in pairwise(syllables):
        is_ambiguous = syllable[0] in "aoe" and previous + syllable in _VALID_SYLLABLES
        keys += "'" * is_ambiguous + syllable
    return keys


def normalise_syllables(syllables: Iterable[str]) -> list[str]:
    return [SYLLABLE_ALIASES.get(syllable, syllable) for syllable in syllables]


def find_agreed_reading(text: str, source_syllables: Sequence[str] = ()) -> list[str] | None:
    """Return pypinyin's reading of the hanzi `text` if a second reading agrees with it.

    The second is `source_syllables` or, without those, that of each of jieba's words on its own.
    Traditional text gives None.
    """
    syllables = normalise_syllables(lazy_pinyin(text))
    if not _VALID_SYLLABLES.issuperset(syllables) or _SIMPLIFIER.convert(text) != text:
        return None
    second_reading = source_syllables or lazy_pinyin(list(jieba.cut(text)))
    return syllables if normalise_syllables(second_reading) == syllables else None


def iter_clauses(paragraphs: Iterable[SourceParagraph]) -> Iterator[ReadClause]:
    for text, source_syllables in paragraphs:
        text = re.sub(r"\s+", " ", text).strip()
        runs = list(_HANZI_RUN.finditer(text))
        offsets = [0, *accumulate(len(run[0]) for run in runs)]
        if source_syllables and len(source_syllables) != offsets[-1]:  # as with erhua
            continue
        for run, (start, end) in zip(runs, pairwise(offsets), strict=True):
            if syllables := find_agreed_reading(run[0], source_syllables[start:end]):
                yield ReadClause(text[: run.start()], run[0], syllables)


def take_distinct(cases: Iterable[ConversionCase], count: int) -> list[ConversionCase]:
    distinct_cases: dict[ConversionCase, None] = {}
    for case in cases:
        distinct_cases[case] = None
        if len(distinct_cases) == count:
            break
    return list(distinct_cases)


def shuffle_items[T](items: Iterable[T], rng: Random) -> list[T]:
    shuffled = list(items)
    rng.shuffle(shuffled)
    return shuffled


def sample_clauses(paragraphs: Iterable[SourceParagraph], rng: Random) -> list[ReadClause]:
    """Return `CLAUSE_COUNT` clauses with distinct texts, from randomly chosen paragraphs."""
    clauses_by_text: dict[str, ReadClause] = {}
    for clause in iter_clauses(shuffle_items(paragraphs, rng)):
        if len(clause.text) in CLAUSE_LENGTHS:
            clauses_by_text.setdefault(clause.text, clause)
        if len(clauses_by_text) == CLAUSE_COUNT:
            break
    return shuffle_items(clauses_by_text.values(), rng)


def iter_spans(clauses: Sequence[ReadClause], lengths: range, rng: Random) -> Iterator[ReadClause]:
    """Yield at most one span of whole words from each clause, with a length in `lengths`."""
    for clause in shuffle_items(clauses, rng):
        boundaries = clause.find_word_boundaries()
        first = rng.randrange(len(boundaries) - 1)
        last = min(first + rng.randint(1, MAX_SPAN_WORDS), len(boundaries) - 1)
        if boundaries[last] - boundaries[first] in lengths:
            yield clause.get_span(boundaries[first], boundaries[last])


def get_initials(clause: ReadClause) -> str:
    return "".join(syllable[0] for syllable in clause.syllables)


def shorten_syllables(clause: ReadClause, rng: Random) -> str:
    """The first syllable is complete and the last is an initial. The others are either."""
    first, *middle, last = clause.syllables
    return first + abbreviate_random_syllables(middle, rng) + last[0]


def iter_typo_cases(clauses: Sequence[ReadClause], rng: Random) -> Iterator[ConversionCase]:
    for clause in shuffle_items(clauses, rng):
        keys = type_with_typo(clause.syllables, rng)
        if len(clause.text) in TYPO_CLAUSE_LENGTHS and keys != "".join(clause.syllables):
            yield clause.make_case(keys)


def sample_isolated_words(
    clauses: Sequence[ReadClause], count: int, rng: Random
) -> list[ReadClause]:
    """Return word occurrences without their context, so a word recurs as often as in the text."""
    words = [
        clause.get_span(start, end)._replace(context="")
        for clause in clauses
        for start, end in pairwise(clause.find_word_boundaries())
    ]
    return rng.sample(words, count)


def iter_mixed_cases(paragraphs: Iterable[SourceParagraph]) -> Iterator[ConversionCase]:
    """Yield phrases of at least two hanzi and one or two English words."""
    for paragraph in paragraphs:
        text = re.sub(r"\s+", " ", paragraph.text)
        for run in _MIXED_RUN.finditer(text):
            phrase, words = run[0].replace(" ", ""), _LATIN_WORD.findall(run[0])
            if not phrase.isalpha() or len(phrase) not in MIXED_LENGTHS:
                continue
            if len(words) not in (1, 2) or min(map(len, words)) < 2:
                continue
            readings = {hanzi: find_agreed_reading(hanzi) for hanzi in _HANZI_RUN.findall(phrase)}
            if sum(map(len, readings)) >= 2 and all(readings.values()):
                parts = re.split(f"({_HANZI_RUN.pattern})", phrase)
                keys = "".join("".join(readings.get(part) or part.lower()) for part in parts)
                yield ConversionCase(text[: run.start()][-MAX_CONTEXT_LENGTH:], keys, phrase)


def iter_author_cases(
    paragraphs: Iterable[SourceParagraph], rng: Random
) -> Iterator[ConversionCase]:
    """Yield the text in order, in spans of one to three words."""
    for clause in iter_clauses(paragraphs):
        boundaries = clause.find_word_boundaries()
        while len(boundaries) > 1:
            word_count = min(rng.randint(1, MAX_SPAN_WORDS), len(boundaries) - 1)
            yield clause.get_span(boundaries[0], boundaries[word_count]).make_case()
            del boundaries[:word_count]


def build_sets(reader: SourceReader, rng: Random) -> Iterator[tuple[str, list[ConversionCase]]]:
    """Yield the name and the cases of each set."""
    author_messages, other_messages = reader.read_messages()
    clauses_by_source = {
        "general": sample_clauses(reader.read_speech(), rng),
        "news": sample_clauses(reader.read_news(), rng),
        "chat": sample_clauses(other_messages, rng),
        "social": sample_clauses(reader.read_posts(), rng),
    }
    for name, source_clauses in clauses_by_source.items():
        yield f"clauses/{name}", [clause.make_case() for clause in source_clauses]
    clauses = [clause for each in clauses_by_source.values() for clause in each]

    def sample_spans(
        lengths: range, type_keys: Callable[[ReadClause], str], count: int
    ) -> list[ConversionCase]:
        spans = iter_spans(clauses, lengths, rng)
        return take_distinct((span.make_case(type_keys(span)) for span in spans), count)

    yield "words", sample_spans(range(1, 12), lambda span: join_syllables(span.syllables), 3000)
    yield "initials", sample_spans(range(2, 5), get_initials, 1500)
    yield "shortened", sample_spans(range(3, 10), lambda span: shorten_syllables(span, rng), 1500)
    yield "typos", take_distinct(iter_typo_cases(clauses, rng), 1000)
    cold_clauses = [clause for name in COLD_SOURCES for clause in clauses_by_source[name]]
    yield (
        "cold-words",
        [word.make_case() for word in sample_isolated_words(cold_clauses, 3000, rng)],
    )
    words = sample_isolated_words(cold_clauses, 3000, rng)
    yield "cold-initials", [word.make_case(get_initials(word)) for word in words]
    paragraphs = shuffle_items(reader.read_markdown(*TECHNICAL), rng)
    yield "mixed", take_distinct(iter_mixed_cases(paragraphs), 1500)
    for name, text in {"novel": reader.read_markdown(NOVEL), "messages": author_messages}.items():
        yield f"authors/{name}", list(islice(iter_author_cases(text, rng), AUTHOR_ROW_COUNT))


@click.command(help=__doc__)
@click.argument("output_directory", type=Path)
@click.option(
    "--cache",
    "cache_directory",
    type=Path,
    default=user_cache_path("ime") / "evaluation-sources",
    help="Where downloaded repositories are kept.",
)
@click.option(
    "--mirror",
    "mirror_templates",
    multiple=True,
    help="The path of local clones, with {owner} and {name} in it.",
)
@click.option("--seed", default=0, help="Another seed draws other rows from the same sources.")
def main(
    output_directory: Path, cache_directory: Path, mirror_templates: tuple[str, ...], seed: int
) -> None:
    try:
        for name, cases in build_sets(
            SourceReader(cache_directory, mirror_templates), Random(seed)
        ):
            write_set(output_directory, name, cases)
            print(f"{name}: {len(cases):,} rows", flush=True)
    except ImeError as error:
        raise click.ClickException(str(error)) from error


if __name__ == "__main__":
    main()
