"""An accuracy regression test of the bundled models.

accuracy_cases.tsv has 301 model-labelled cases, written for this test: everyday, office, technical,
news and literary clauses, homophones that need context, initials, typos and Latin words. Nothing is
trained or tuned on them.
"""

from pathlib import Path

import pytest

from ime.decoder import Converter, Models
from ime.evaluation.conversion_cases import compute_edit_distance, read_conversion_cases
from ime.pinyin.syllable_trie import build_syllable_trie


# Each limit is the measured count (29 and 47 of 2,449 characters) plus 3, for near ties that
# rounding may decide differently on another platform. Lower it when a model improves.
@pytest.mark.parametrize(("reranker", "max_error_count"), [("rnnlm", 32), ("none", 50)])
def test_character_errors_do_not_exceed_limit(reranker, max_error_count):
    cases = read_conversion_cases(Path(__file__).with_name("accuracy_cases.tsv"))
    assert len(cases) > 300
    converter = Converter(Models(reranker=reranker), build_syllable_trie())
    errors = []
    for case in cases:
        converter.set_context(case.context)
        if (actual := converter.convert_sentence(case.keys).text) != case.text:
            errors.append((actual, case.text))
    assert sum(compute_edit_distance(*error) for error in errors) <= max_error_count, errors
