"""Regression tests: corrupt model files, with valid checksums, that fuzzing has found."""

import math
import struct

import numpy as np
import pytest
import xxhash
from fuzzing.model_targets import make_random_bert, make_random_lstm
from support.network_samples import VOCABULARY, make_random_network

from ime import ImeError
from ime.files.bert import open_bert
from ime.files.model_file import read_model, read_model_kind, write_model
from ime.models.language_model import open_language_model
from ime.models.neural.bert.export import export_bert
from ime.models.neural.words.hlbl import Hlbl
from ime.models.neural.words.storage import save_network
from ime.models.taggers.conll import ConllColumns, Sentence
from ime.models.taggers.datasets import build_word_dataset
from ime.models.taggers.hmm import train_hmm
from ime.models.taggers.storage import open_tagger, save_tagger
from ime.models.taggers.tagger import Tagger
from ime.pinyin.lexicon import (
    KIND,
    VERSION,
    LexiconEntry,
    build_lexicon,
    iter_lexicon_entries,
    open_lexicon,
)
from ime.rerank.bert_input import SPECIAL_TOKENS
from ime_ext.decoder.lexicon import Lexicon
from ime_ext.nn.transformer import BertRunner

LEXICON_SECTIONS = build_lexicon(
    [LexiconEntry("你" * n, ("ni",) * n, 0, -5) for n in range(1, 61)]
).sections


def test_lexicon_iteration_terminates_when_nodes_share_children():
    nodes = struct.pack("<4I", 0, 0, 99, 0) * 31  # each node claims all later ones as children
    assert list(Lexicon({**LEXICON_SECTIONS, "nodes": nodes})) == []


def test_lexicon_with_unknown_syllable_is_refused():
    lexicon = Lexicon({**LEXICON_SECTIONS, "labels": b"\xff" * len(LEXICON_SECTIONS["labels"])})
    with pytest.raises(ImeError, match="damaged"):
        list(iter_lexicon_entries(lexicon))


def test_misaligned_section_is_refused(tmp_path):
    write_model(tmp_path / "a.bin", KIND, VERSION, LEXICON_SECTIONS)
    data = bytearray((tmp_path / "a.bin").read_bytes())
    data[48 + 24] += 1  # the first section's offset
    struct.pack_into("<Q", data, 8, xxhash.xxh3_64_intdigest(data[16:]))
    (tmp_path / "a.bin").write_bytes(data)
    with pytest.raises(ImeError, match="not a multiple of 64"):
        open_lexicon(tmp_path / "a.bin")


def rewrite_section(path, section, change):
    """Replace a section of the model file by `change(its bytes)`, and return `path`."""
    kind = read_model_kind(path)
    sections = read_model(path, kind, 1, dict)
    write_model(path, kind, 1, sections | {section: change(bytes(sections[section]))})
    return path


def test_lstm_with_invalid_code_point_is_refused(tmp_path):
    sections = make_random_lstm(half_bytes=True)
    sections["characters"][-1] = 2**32 - 1
    write_model(tmp_path / "m", "rnnlm", 1, sections)
    with pytest.raises(ImeError, match="damaged"):
        open_language_model(tmp_path / "m")


def test_bert_score_is_finite_when_attention_keys_are_nan(tmp_path):
    """Casting NaN to an integer is undefined, so a NaN key must get the minimum weight."""
    model = make_random_bert({"好", *SPECIAL_TOKENS})
    model.arrays["0.attend.bias"][64:128] = np.nan
    export_bert(model, tmp_path / "m")
    runner = BertRunner(open_bert(tmp_path / "m"))
    runner.encode([{"好": 1.0}] * 3, 0, 3)
    assert math.isfinite(runner.score_character("好", 1))


@pytest.mark.parametrize(
    ("section", "change"),
    [
        ("steps", lambda steps: np.frombuffer(steps, np.int32) + 2),
        ("first_codes", lambda codes: codes[:-4]),
        ("header", lambda header: header.replace(b'"order": 3', b'"order": 4')),
        ("words", lambda words: words.replace(b"<unk>", b"<any>")),
    ],
)
def test_word_network_with_inconsistent_sections_is_refused(section, change, tmp_path):
    save_network(path := tmp_path / "m", make_random_network(Hlbl), VOCABULARY)
    with pytest.raises(ImeError, match="damaged"):
        open_language_model(rewrite_section(path, section, change))


@pytest.mark.parametrize(
    ("old", "new"), [('"X"', "7"), ("word@0", "word@9999"), ('"tag": null', '"tag": "a"')]
)
def test_tagger_with_invalid_metadata_is_refused(old, new, tmp_path):
    dataset = build_word_dataset([Sentence("ab", "XY")], ConllColumns())
    table, path = train_hmm(dataset.sequences, dataset.labels), tmp_path / "m"
    save_tagger(Tagger("hmm", dataset.labels, table, dataset.word_encoder), path)
    rewrite_section(path, "about", lambda about: about.replace(old.encode(), new.encode()))
    with pytest.raises(ImeError, match="damaged"):
        open_tagger(path)
