"""The beam search against brute force, on small random models."""

import math
import random

import pytest

from ime.decoder.beam_config import BeamConfig
from ime.models.ngram.arpa import read_arpa
from ime.models.ngram.binary import compile_model
from ime.pinyin.costs import DEFAULT_COSTS
from ime.pinyin.full_pinyin import build_full_pinyin_rules
from ime.pinyin.lexicon import LexiconEntry, build_lexicon
from ime.pinyin.syllable_trie import build_syllable_trie
from ime.pinyin.syllables import SYLLABLES, SYMBOLS
from ime_ext.decoder.nbest import extract_nbest
from ime_ext.decoder.prefix_candidates import iter_prefix_candidates
from ime_ext.decoder.search import Decoder
from ime_ext.decoder.syllable_graph import ABBREVIATED, CORRECTED

NO_PRUNING = {name: 10**4 if "margin" in name else 10**6 for name in BeamConfig._fields}
NO_PRUNING["max_paths"] = 50
NO_LITERALS = DEFAULT_COSTS._replace(literal=500)
# Concatenations of these have many segmentations.
AMBIGUOUS_SYLLABLES = ["xi", "an", "xian", "fan", "fang", "gan", "a", "na"]
RULES = [
    rule
    for rule in build_full_pinyin_rules()
    if rule.syllable in AMBIGUOUS_SYLLABLES and rule.flags != CORRECTED
]


def make_random_entries(rng):
    """Each syllable has four homophones."""
    readings = [(syllable,) for syllable in AMBIGUOUS_SYLLABLES * 2]
    readings += [tuple(rng.choices(AMBIGUOUS_SYLLABLES, k=rng.randint(2, 3))) for _ in range(12)]
    entries = {}
    for reading in readings:
        indices = map(AMBIGUOUS_SYLLABLES.index, reading)
        text = "".join(chr(0x4E00 + 4 * index + rng.randrange(4)) for index in indices)
        entries[text] = LexiconEntry(text, reading, -rng.randrange(8) / 8, -5)
    return list(entries.values())


def make_random_model(rng, entries, order, arpa_path):
    texts = [entry.text for entry in entries]
    ngrams_by_order = [[(text,) for text in ["<s>", "</s>", "<unk>", *texts]]]
    for _ in range(1, order):
        shorter = set(ngrams_by_order[-1])
        longer = ((*ngram, text) for ngram in ngrams_by_order[-1] for text in texts)
        ngrams_by_order.append([n for n in longer if n[1:] in shorter and rng.random() < 0.3])
    lines = ["\\data\\", *(f"ngram {n}={len(each)}" for n, each in enumerate(ngrams_by_order, 1))]
    for n, ngrams in enumerate(ngrams_by_order, 1):
        lines.append(f"\n\\{n}-grams:")
        for ngram in ngrams:
            backoff = f"\t{-rng.random():.4f}" if n < order else ""
            lines.append(f"{-0.2 - 2 * rng.random():.4f}\t{' '.join(ngram)}{backoff}")
    arpa_path.write_text("\n".join([*lines, "\n\\end\\\n"]), encoding="utf-8")
    return compile_model(read_arpa(arpa_path))


def enumerate_parses(keys):
    """Yield every sequence of `RULES` that spells `keys`."""
    if not keys:
        yield ()
    for rule in RULES:
        if keys.startswith(rule.keys):
            for rest in enumerate_parses(keys[len(rule.keys) :].removeprefix("'")):
                yield (rule, *rest)


def enumerate_sentences(syllables, entries):
    """Yield every sequence of `entries` whose readings concatenate to `syllables`."""
    if not syllables:
        yield ()
    for entry in entries:
        if syllables[: len(entry.reading)] == entry.reading:
            for rest in enumerate_sentences(syllables[len(entry.reading) :], entries):
                yield (entry, *rest)


def score_by_brute_force(keys, entries, model, history):
    """Return {text: the score of its best parse and segmentation}."""
    scores = {}
    for rules in enumerate_parses(keys):
        cost = sum(rule.cost for rule in rules)
        cost += DEFAULT_COSTS.first_abbreviation * any(rule.flags & ABBREVIATED for rule in rules)
        if any(rule.flags & ABBREVIATED for rule in rules[:-1]):
            key_count = sum(len(rule.keys) - bool(rule.flags & ABBREVIATED) for rule in rules)
            cost += DEFAULT_COSTS.inner_abbreviation + DEFAULT_COSTS.unabbreviated_key * key_count
        for sentence in enumerate_sentences(tuple(rule.syllable for rule in rules), entries):
            words = [entry.text for entry in sentence]
            pronunciation_score = sum(entry.pronunciation_log_prob for entry in sentence)
            score = sum(model.scores(words, history)) + pronunciation_score - cost
            scores["".join(words)] = max(score, scores.get("".join(words), -math.inf))
    return scores


@pytest.mark.parametrize("order", [1, 2, 3, 4, 5])
def test_unpruned_search_equals_brute_force(order, tmp_path):
    rng = random.Random(order)
    entries = make_random_entries(rng)
    model = make_random_model(rng, entries, order, tmp_path / "model.arpa")
    decoder = Decoder(model, build_syllable_trie(RULES, slips=False, costs=NO_LITERALS), NO_PRUNING)
    for _ in range(12):
        syllables = rng.choices(AMBIGUOUS_SYLLABLES, k=3)
        keys = "".join([rng.choice([s, s, s, s[0], s + "'"]) for s in syllables])
        history = ["<s>", *(entry.text for entry in rng.sample(entries, 2))]
        decoder.reset(history, [build_lexicon(entries)])
        decoder.set_keys(keys)
        hypotheses = extract_nbest(decoder, 10, 200)
        scores = [hypothesis.score for hypothesis in hypotheses]
        expected = score_by_brute_force(keys, entries, model, history)
        assert scores == pytest.approx(sorted(expected.values(), reverse=True)[:10], abs=1e-3)
        assert scores == pytest.approx([expected[each.text] for each in hypotheses], abs=1e-3)


def test_nbest_after_deleting_keys_equals_that_of_new_search(tmp_path):
    rng = random.Random(0)
    entries = make_random_entries(rng)
    model = make_random_model(rng, entries, 3, tmp_path / "model.arpa")
    syllable_trie, lexicons = build_syllable_trie(RULES), [build_lexicon(entries)]
    edited, fresh = (Decoder(model, syllable_trie, BeamConfig()._asdict()) for _ in range(2))
    edited.reset([], lexicons)
    keys = ""
    for _ in range(200):
        keys = keys[: len(keys) - rng.randrange(min(len(keys), 6) + 1)]
        keys += rng.choice([*AMBIGUOUS_SYLLABLES, ""])
        fresh.reset([], lexicons)
        results = []
        for decoder in (edited, fresh):
            decoder.set_keys(keys)
            results.append([(each.text, each.score) for each in extract_nbest(decoder, 20, 20)])
        assert results[0] == results[1], keys


def enumerate_typos(keys):
    """Yield (mistyped keys, maximum cost) for single edits of every kind at every position."""
    for index, key in enumerate(keys):
        before, after = keys[:index], keys[index + 1 :]
        row = next(row for row in ("qwertyuiop", "asdfghjkl", "zxcvbnm") if key in row)
        for neighbour in row[max(0, row.index(key) - 1) : row.index(key) + 2]:
            yield before + neighbour + after, DEFAULT_COSTS.horizontal_substitution
            yield before + key + neighbour + after, DEFAULT_COSTS.adjacent_insertion
            yield before + neighbour + key + after, DEFAULT_COSTS.adjacent_insertion
        yield before + after, DEFAULT_COSTS.deletion
        yield before + after[:1] + key + after[1:], DEFAULT_COSTS.transposition
        yield before + "v" + key + after, DEFAULT_COSTS.insertion


def test_any_single_typo_is_corrected_within_its_cost(tmp_path):
    rng = random.Random(0)
    syllable_trie = build_syllable_trie(costs=NO_LITERALS)
    long_syllables = [syllable for syllable in SYLLABLES if len(syllable) > 3]
    for _ in range(25):
        entry = LexiconEntry("甲乙", tuple(rng.sample(long_syllables, 2)), 0, -5)
        model = make_random_model(rng, [entry], 1, tmp_path / "model.arpa")
        decoder = Decoder(model, syllable_trie, NO_PRUNING)
        decoder.reset([], [build_lexicon([entry])])
        for keys, max_cost in enumerate_typos("".join(entry.reading)):
            decoder.set_keys(keys)
            best = extract_nbest(decoder, 1, 0)[0]
            assert best.text == entry.text, keys
            assert best.ngram_score - best.score <= max_cost + 1e-3, keys
            assert best.get_words(SYMBOLS)[0].reading == entry.reading


@pytest.fixture
def model(tmp_path):
    entry = LexiconEntry("西", ("xi",), 0, -5)
    return make_random_model(random.Random(0), [entry], 1, tmp_path / "model.arpa")


@pytest.fixture
def decoder(model):
    """Has decoded `xixi`. 西 is a system word, and 希希 a user word that the n-gram model lacks."""
    entry = LexiconEntry("西", ("xi",), 0, -5)
    user_entry = LexiconEntry("希希", ("xi", "xi"), 0, -9)
    decoder = Decoder(model, build_syllable_trie(costs=NO_LITERALS), NO_PRUNING)
    decoder.reset([], [build_lexicon([entry]), build_lexicon([user_entry])])
    decoder.set_keys("xixi")
    return decoder


def extract_by_text(decoder):
    return {each.text: each for each in extract_nbest(decoder, 10, 200)}


def test_prefix_candidate_iterator_raises_after_keys_change(decoder):
    candidates = iter_prefix_candidates(decoder, 10, 200, 0)
    next(candidates)
    decoder.set_keys("")
    with pytest.raises(RuntimeError, match="keys changed"):
        next(candidates)


def test_get_words_raises_after_keys_change(decoder):
    hypothesis = extract_nbest(decoder, 1, 0)[0]
    decoder.set_keys("")
    with pytest.raises(RuntimeError, match="keys changed"):
        hypothesis.get_words(SYMBOLS)


@pytest.mark.parametrize("name", ["text", "score", "ngram_score", "cache_score"])
def test_hypothesis_attribute_is_read_only(decoder, name):
    hypothesis = extract_nbest(decoder, 1, 0)[0]
    with pytest.raises(AttributeError, match="not writable"):
        setattr(hypothesis, name, getattr(hypothesis, name))


def test_rescoring_user_word_moves_score_difference_to_cache_score(decoder, model):
    hypothesis = extract_by_text(decoder)["希希"]
    ngram_score = sum(model.scores(["希", "希"]))
    assert (hypothesis.score, hypothesis.ngram_score) == (-9, pytest.approx(ngram_score))
    assert hypothesis.cache_score == pytest.approx(-9 - ngram_score)


def test_hypothesis_without_user_word_has_no_cache_score(decoder, model):
    hypothesis = extract_by_text(decoder)["西西"]
    assert hypothesis.ngram_score == pytest.approx(sum(model.scores(["西", "西"])))
    assert hypothesis.cache_score == 0


@pytest.mark.parametrize(("keys", "expected_count"), [("zh", 1), ("z'h", 0), ("zhh", 0), ("hz", 0)])
def test_compound_initial_counts_as_split_only_if_it_is_all_the_keys(model, keys, expected_count):
    entries = [LexiconEntry("在", ("zai",), 0, -5), LexiconEntry("哈", ("ha",), 0, -5)]
    decoder = Decoder(model, build_syllable_trie(slips=False, costs=NO_LITERALS), NO_PRUNING)
    decoder.reset([], [build_lexicon(entries)])
    decoder.set_keys(keys)
    assert extract_nbest(decoder, 1, 0)[0].split_syllable_count == expected_count
