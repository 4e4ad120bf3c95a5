"""Reading and encoding training text."""

import lzma
import random

import pytest

from ime import ImeError
from ime.models.corpus import Corpus, extract_windows, read_blocks, read_documents
from ime.training.segmentation import build_unigram_segmenter


def decode_corpus(corpus):
    return [corpus.vocabulary[word] for word in corpus.ids]


@pytest.fixture
def raw_corpus():
    segmenter = build_unigram_segmenter({"和尚": -2})
    return Corpus.from_text(["和尚有3个iPad!\n\n", "𠀀和尚"], segmenter)


def test_from_text_normalises_and_makes_unknown_characters_words(raw_corpus):
    assert " ".join(decode_corpus(raw_corpus)) == "<s> 和尚 有 0 个 A ！ </s> <s> 𠀀 和尚 </s>"


def test_vocabulary_starts_with_most_frequent_words(raw_corpus):
    assert set(raw_corpus.vocabulary[:3]) == {"<s>", "和尚", "</s>"}


def test_from_segmented_keeps_words_unchanged():
    corpus = Corpus.from_segmented(["<s> I\tam  Sam </s>\n \n", "你\u3000好 3.5"])
    assert " ".join(decode_corpus(corpus)) == "<s> I am Sam </s> <s> 你 好 3.5 </s>"


@pytest.mark.parametrize("separator", " \xa0\u2003\u3000")
def test_from_segmented_distinguishes_words_with_common_prefix(separator):
    words = ["abcdefgh", "abcdefghijkl", "abcdefghijklm", "abcdefghijklmnopq", "abcdefg", "…"] * 3
    assert decode_corpus(Corpus.from_segmented([separator.join(words)]))[1:-1] == words


def test_windows_do_not_cross_line_breaks():
    corpus = Corpus.from_segmented(["a b\nc"])
    windows = [" ".join(corpus.vocabulary[i] for i in row) for row in extract_windows(corpus, 3)]
    assert windows == ["<s> <s> a", "<s> a b", "a b </s>", "<s> <s> c", "<s> c </s>"]


def test_read_documents_splits_at_blank_lines(tmp_path):
    path = tmp_path / "text.xz"
    path.write_bytes(lzma.compress("\ufeff\r\n一\r\n二\r\n \r\n\r\n三".encode()))
    assert list(read_documents(path)) == ["一\n二", "三"]


def write_random_lines(path, seed):
    rng = random.Random(seed)
    lines = ["字" * rng.randrange(11) for _ in range(40)]
    path.write_text("\n".join(lines), encoding="utf-8")
    return lines


@pytest.mark.parametrize("seed", range(10))
def test_read_blocks_yields_whole_lines_up_to_max_line_length(tmp_path, seed):
    lines = write_random_lines(tmp_path / "text.txt", seed)
    blocks = list(read_blocks(tmp_path / "text.txt", max_line_length=max(map(len, lines))))
    assert "".join(blocks) == "\n".join(lines)
    assert all(block.endswith("\n") for block in blocks[:-1])


@pytest.mark.parametrize("seed", range(10))
def test_read_blocks_names_first_line_over_max_line_length(tmp_path, seed):
    lines = write_random_lines(tmp_path / "text.txt", seed)
    longest = max(lines, key=len)
    message = f"text.txt: line {lines.index(longest) + 1} is longer than {len(longest) - 1} "
    with pytest.raises(ImeError, match=message):
        list(read_blocks(tmp_path / "text.txt", max_line_length=len(longest) - 1))
