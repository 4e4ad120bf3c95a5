import random
from itertools import islice

import pytest

from ime import ImeError
from ime.decoder import Converter, Models
from ime.files.model_file import write_model
from ime.pinyin.lexicon import (
    KIND,
    VERSION,
    LexiconEntry,
    build_lexicon,
    open_lexicon,
    write_lexicon,
)
from ime.pinyin.syllable_trie import build_syllable_trie

WORDS = [
    LexiconEntry("你", ("ni",), 0, -3),
    LexiconEntry("你好", ("ni", "hao"), 0, -5),
    LexiconEntry("好", ("hao",), 0, -4),
]


@pytest.fixture
def path(tmp_path):
    write_lexicon(tmp_path / "words.bin", WORDS)
    return tmp_path / "words.bin"


def test_every_truncation_and_bit_flip_gives_one_line_error(path):
    original = path.read_bytes()
    truncated = [original[:size] for size in range(len(original))]
    flipped = [
        original[:i] + bytes([original[i] ^ 4]) + original[i + 1 :] for i in range(len(original))
    ]
    for corrupted in [*truncated, *flipped, original + b"\0"]:
        path.write_bytes(corrupted)
        with pytest.raises(ImeError, match=r"\A[^\n]*words\.bin is [^\n]*\Z"):
            open_lexicon(path)


@pytest.mark.parametrize(
    ("kind", "version", "message"),
    [("other", VERSION, "kind 'other'"), (KIND, 99, "version 99"), (KIND, VERSION, "damaged")],
)
def test_wrong_kind_version_or_sections_are_named_in_error(path, kind, version, message):
    write_model(path, kind, version, {"something": b"else"})
    with pytest.raises(ImeError, match=message):
        open_lexicon(path)


def test_missing_file_or_directory_is_refused(tmp_path):
    for path in (tmp_path, tmp_path / "absent"):
        with pytest.raises(ImeError, match="cannot read"):
            open_lexicon(path)


def test_corrupt_lexicon_with_valid_checksum_still_converts(path):
    rng = random.Random(0)
    models, syllable_trie = Models(reranker="none"), build_syllable_trie()
    for _ in range(200):
        sections = {name: bytearray(data) for name, data in build_lexicon(WORDS).sections.items()}
        for data in rng.choices(list(sections.values()), k=4):
            data[rng.randrange(len(data))] = rng.choice([0, 1, 3, 255, rng.randrange(256)])
        write_model(path, KIND, VERSION, sections)
        models.lexicon = open_lexicon(path)
        assert list(islice(Converter(models, syllable_trie).generate_candidates("nihaoni"), 50))
