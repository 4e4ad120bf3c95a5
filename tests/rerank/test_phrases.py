import math
import random

import pytest

from ime import Engine
from ime.recipe.phrases import compile_phrase_table
from ime.rerank.isolation import compute_isolation_weight
from ime_ext.decoder.phrase_table import PhraseTable

UNLISTED_CHARACTER_COST = 16
CHARACTERS = "一二三四五"


def compute_best_log_prob(text, log_probs):
    """Maximise over every segmentation of `text`, by exhaustive recursion."""
    if not text:
        return 0
    firsts = [(text[:end], log_probs.get(text[:end])) for end in range(1, len(text) + 1)]
    return max(
        log_prob + compute_best_log_prob(text[len(first) :], log_probs)
        for first, log_prob in [*firsts, (text[0], -UNLISTED_CHARACTER_COST)]
        if log_prob is not None
    )


@pytest.mark.parametrize("seed", range(5))
def test_score_equals_best_segmentation_of_context_and_text(seed):
    rng = random.Random(seed)
    phrases = ["".join(rng.choices(CHARACTERS, k=rng.randint(1, 4))) for _ in range(60)]
    weights = {phrase: rng.randint(1, 10_000) for phrase in phrases}
    log_probs = {p: math.log(weight / sum(weights.values())) for p, weight in weights.items()}
    texts = ["".join(rng.choices(CHARACTERS, k=5)) for _ in range(30)]
    scores, _ = PhraseTable(compile_phrase_table(weights, ""), "").score_texts("三一", texts)
    expected = [compute_best_log_prob("三一" + text, log_probs) for text in texts]
    assert scores == pytest.approx(expected, abs=7 / 16)  # costs are rounded to eighths


def test_phrase_can_span_the_context_boundary():
    table = PhraseTable(compile_phrase_table({"数学公式": 5, "数学": 9, "攻势": 9}, ""), "")
    assert table.score_texts("数学", ["公式", "攻势"])[1] == [1, 2]


def test_table_with_unequal_sections_is_refused():
    sections = compile_phrase_table({"数学": 1}, "") | {"costs": b""}
    with pytest.raises(ValueError, match="section 'costs': expected 2 items, got 0"):
        PhraseTable(sections, "")


@pytest.mark.parametrize(
    ("has_context", "key_count", "expected"), [(True, 3, 0), (False, 3, 0.75), (False, 30, 0)]
)
def test_isolation_weight_needs_an_empty_context_and_few_keys(has_context, key_count, expected):
    assert compute_isolation_weight(has_context, key_count) == expected


@pytest.fixture(scope="module")
def engine():
    return Engine()


@pytest.mark.parametrize(
    ("keys", "expected"),
    [("xian", "先"), ("d", "的"), ("ma", "吗"), ("yj", "已经"), ("tuan", "团")],
)
def test_everyday_word_is_first_without_context(engine, keys, expected):
    assert engine.convert(keys)[0].text == expected


@pytest.mark.parametrize(
    ("keys", "expected"), [("m", "吗"), ("zh", "这"), ("sh", "是"), ("ch", "吃")]
)
def test_everyday_word_is_on_the_first_page_for_an_initial(engine, keys, expected):
    first_page = engine.convert(keys, limit=engine.config.page_size)
    assert expected in [candidate.text for candidate in first_page]
