"""Runs a tagger on unlabelled text."""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import batched, chain, islice
from pathlib import Path

from ime.errors import ImeError
from ime.files.bundled import get_bundled_path
from ime.files.ngram import open_ngram
from ime.models.taggers import pinyin
from ime.models.taggers.conll import Sentence, parse_conll
from ime.models.taggers.conll_layout import SAMPLE_LINE_COUNT, is_conll_sample
from ime.models.taggers.sequences import MAX_SENTENCE_LENGTH
from ime.models.taggers.tagger import Tagger
from ime.models.taggers.word_encoder import WordEncoder
from ime_ext.core.text import is_all_hanzi
from ime_ext.ngram.segmenter import segment_text

_LETTERS_OR_OTHER = re.compile(r"[A-Za-z]+|[^A-Za-z]+")
_HANZI = "\u3007\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
# A run of hanzi, a word or number with inner punctuation, a run of dashes, or any other character.
_TOKEN = re.compile(rf"[{_HANZI}]+|[^\W{_HANZI}]+(?:['.．-][^\W{_HANZI}]+)*|[—…]+|\S")
_BATCH_SENTENCES = 256


def convert_pinyin_line(tagger: Tagger, line: str) -> str:
    """Replace each run of letters that spells whole syllables with hanzi, and keep all else."""
    parts: list[str | list[int]] = []  # literal text, or the syllable groups of a clause
    for text in _LETTERS_OR_OTHER.findall(line):
        if not (groups := pinyin.split_syllables(text)):
            parts.append(text)
            continue
        if parts[1:] and isinstance(parts[-2], list) and not str(parts[-1]).strip(" '"):
            del parts[-1]  # spaces and apostrophes that only separate two syllables
        if parts and isinstance(parts[-1], list):
            parts[-1] += groups
        else:
            parts.append(groups)
    clauses = [part for part in parts if isinstance(part, list)]
    _check_sentence_length(max(map(len, clauses), default=0))
    hanzi = iter(tagger.predict_labels(pinyin.encode_clauses(clauses)) if clauses else [])
    return "".join(part if isinstance(part, str) else "".join(next(hanzi)) for part in parts)


def parse_untagged_sentences(
    lines: Iterator[str],
    source_name: str | Path,
    encoder: WordEncoder,
    input_format: str,
    segmented: bool,
) -> Iterator[Sentence]:
    """Yield the sentences in `lines`, with the columns that `encoder` reads.

    `input_format` is `conll`, `text` (one sentence per line) or `auto`. With `segmented`, text is
    split at whitespace only.
    """
    columns = encoder.columns
    needs_columns = bool(columns.features or columns.predicate)
    if input_format == "text" and needs_columns:
        raise ImeError(
            "--format text does not apply: this tagger reads feature or predicate columns,"
            " so it needs CoNLL-style input"
        )
    if input_format == "auto" and not needs_columns and not segmented:
        sample = list(islice(lines, SAMPLE_LINE_COUNT))
        input_format = "conll" if is_conll_sample(source_name, sample, has_tags=False) else "text"
        lines = chain(sample, lines)
    if input_format == "conll" or needs_columns:
        yield from parse_conll(lines, source_name, columns, has_tags=False)
        return
    tokenize_line = str.split if segmented else _make_tokenizer(encoder.is_character_level)
    for words in filter(None, map(tokenize_line, lines)):
        _check_sentence_length(len(words))
        yield Sentence(words, rows=[[word] for word in words])


def append_tag_column(tagger: Tagger, sentences: Iterable[Sentence]) -> Iterator[list[list[str]]]:
    """Yield the rows of each sentence, with the predicted tag as an extra column."""
    for batch in batched(sentences, _BATCH_SENTENCES, strict=False):
        for sentence, tags in zip(batch, tagger.tag(batch), strict=True):
            yield [[*row, tag] for row, tag in zip(sentence.rows, tags, strict=True)]


def _make_tokenizer(is_character_level: bool) -> Callable[[str], list[str]]:
    """Return a function that splits a line into characters, or into words by the bundled model."""
    if is_character_level:
        return lambda line: list("".join(line.split()))
    model = open_ngram(get_bundled_path("trigram.bin"))
    return lambda line: [
        word
        for token in _TOKEN.findall(line)
        for word in (segment_text(model, token) if is_all_hanzi(token) else [token])
    ]


def _check_sentence_length(token_count: int) -> None:
    if token_count > MAX_SENTENCE_LENGTH:
        raise ImeError(
            f"a line has {token_count:,} tokens, and the limit is {MAX_SENTENCE_LENGTH:,}:"
            " split it into shorter lines"
        )
