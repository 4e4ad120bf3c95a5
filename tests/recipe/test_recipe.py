import dataclasses
import lzma
import math
import random
from collections import defaultdict

import pytest
from pypinyin.pinyin_dict import pinyin_dict
from support.ngram_samples import make_corpus, train_ngram_model

from ime.files.bundled import get_bundled_path
from ime.files.ngram import open_ngram
from ime.models.ngram.arpa import write_arpa
from ime.pinyin.lexicon import LexiconEntry, iter_lexicon_entries, open_lexicon
from ime.recipe.build import rebuild_default_model
from ime.recipe.corpus_groups import read_groups
from ime.recipe.settings import read_recipe
from ime.recipe.trigram import prune_to_size, train_component
from ime.recipe.vocabulary.english import collect_english_entries
from ime.recipe.vocabulary.homophones import compute_ambiguities
from ime.recipe.vocabulary.new_words import find_new_words
from ime.recipe.vocabulary.readings import ReadingEstimator, add_variant_readings

RECIPE = read_recipe(get_bundled_path("recipe.toml").parent)
HANZI = [chr(code) for code in range(0x5E00, 0x5F00)]


def make_random_lines(seed, line_count):
    rng = random.Random(seed)
    return [rng.choices(HANZI, k=12) for _ in range(line_count)]


def test_new_words_need_high_pmi_and_branching_entropy():
    lines = make_random_lines(0, 2000)
    for line in lines[:20]:
        line[3:3] = ["躺", "坪"]
    for line in lines[20:40]:
        line[3:3] = ["猕", "猴", "桃"]  # no part of it stands alone
    for line in lines[40:60]:
        line[3:3] = ["很", "卷"]
    assert set(find_new_words(make_corpus(lines))) == {("躺", "坪"), ("猕", "猴", "桃")}


def test_english_entries_keep_their_usual_casings():
    text = "买了iPad，用 app 和App。" * 30 + "ipad https://example.com/a_b snake_case a " * 3
    words = {word.text: word for word in collect_english_entries([(text, 1)], 100, -4)}
    assert set(words) == {"iPad", "app", "App", "https"}
    assert words["iPad"].reading == ("I", "P", "A", "D")
    assert sum(math.exp(word.pronunciation_log_prob) for word in words.values()) == pytest.approx(1)


def test_reading_weights_follow_the_frequencies_of_containing_words():
    dictionary = {
        "重": {("zhong",): 1, ("chong",): 1},
        "重要": {("zhong", "yao"): 1},
        "重新": {("chong", "xin"): 1},
        "重来": {("zhong", "lai"): 1, ("chong", "lai"): 1},
    }
    estimator = ReadingEstimator(dictionary, {"重要": 0.01, "重新": 0.03})
    assert estimator.estimate_word("重") == pytest.approx(
        {("zhong",): 0.25, ("chong",): 0.75}, abs=0.01
    )
    assert (
        estimator.estimate_word("重来")["chong", "lai"]
        > estimator.estimate_word("重来")["zhong", "lai"]
    )
    assert estimator.estimate_compound(["重要", "躺"]) == {("zhong", "yao", "tang"): 1}


def test_variant_syllable_adds_a_reading_to_containing_words():
    weights = add_variant_readings("谁的", {("shui", "de"): 1}, RECIPE.variants)
    assert weights == {("shui", "de"): 0.5, ("shei", "de"): 0.5}


def test_ambiguity_counts_homophones_and_sequences_of_shorter_words():
    rows = [("他", "ta", 0.3), ("她", "ta", 0.1), ("是", "shi", 0.2), ("踏实", "ta shi", 0.02)]
    words = [
        LexiconEntry(text, tuple(reading.split()), 0, math.log(p)) for text, reading, p in rows
    ]
    assert compute_ambiguities(words) == pytest.approx(
        {"他": 0.25, "她": 0.75, "是": 0, "踏实": 0.8}
    )


def test_only_long_sentences_are_deduplicated(tmp_path):
    text = "好的。本文版权归原作者所有未经许可不得转载。\n" * 3
    for name in ("news--a.txt", "social--b.txt"):
        (tmp_path / name).write_text(text, encoding="utf-8")
    groups = read_groups(tmp_path, RECIPE, lambda message: None)
    kept = {text.group.name: "".join(text.blocks + text.held_out) for text in groups}
    assert [kept[name].count("版权") for name in ("everyday", "news")] == [1, 0]
    assert kept["news"].count("好的") == 3


@pytest.mark.parametrize(("size", "residual_bytes"), [(20_000, 0), (40_000, 0), (40_000, 16_000)])
def test_pruned_trigram_fills_its_size_limit(size, residual_bytes):
    table = prune_to_size(
        train_component(make_corpus(make_random_lines(1, 2500))), [], size, 6, residual_bytes
    )
    assert len(table.sections.get("boosts", b"")) == residual_bytes
    assert 0.9 * size < sum(map(len, table.sections.values())) <= size


def test_rebuild_writes_a_trigram_and_lexicon_from_small_inputs(tmp_path):
    for directory in ("corpus", "libime"):
        (tmp_path / directory).mkdir()
    write_arpa(train_ngram_model([["银行", "排队", "，", "T恤"]] * 3), tmp_path / "libime.arpa")
    files = {
        "libime/trigram.arpa.xz": (tmp_path / "libime.arpa").read_text(encoding="utf-8"),
        "libime/dictionary.txt.xz": "银行 yin'hang 0\n排队 pai'dui 0\nT恤 T'xu 0\n",
        "corpus/chat--a.txt.xz": "去银行吧\n买iPad吗\n" * 50,
        "corpus/law--b.txt.xz": "银行应当\n" * 50,
    }
    (tmp_path / "word-lists").mkdir()
    word_list = "银杭\tyín háng\t500\n"
    for role in ("phrases", "terms"):
        (tmp_path / f"word-lists/{role}--a.txt").write_text(word_list, encoding="utf-8")
    for name, text in files.items():
        (tmp_path / name).write_bytes(lzma.compress(text.encode()))
    recipe = dataclasses.replace(RECIPE, libime_share=0.25, listed_words=10)
    weights = rebuild_default_model(recipe, tmp_path, tmp_path, lambda message: None)
    assert list(weights) == ["everyday", "reference", "libime"]
    assert sum(weights.values()) == pytest.approx(1)

    trigram = open_ngram(tmp_path / "trigram.bin")
    assert {"吧", "排队"} <= {word for word, _ in trigram.followers(["银行"], 3)}
    rows = defaultdict(list)
    for word in iter_lexicon_entries(open_lexicon(tmp_path / "words.bin")):
        rows[word.text].append(word)
    assert [word.reading for word in rows["银行"]] == [("yin", "hang")]
    assert {"iPad", "T恤", "银杭", *map(chr, pinyin_dict)} <= set(rows)
    assert (
        rows["去"][0].unigram_log_prob
        > rows["龘"][0].unigram_log_prob
        > rows["𠀀"][0].unigram_log_prob
    )
