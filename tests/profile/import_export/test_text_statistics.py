"""Which words `ime learn` finds."""

import pytest

from ime.decoder import Models
from ime.profile.import_export.text_statistics import compute_text_statistics


@pytest.mark.parametrize(
    "names", [["郗婉岫"], ["郗婉岫", "郗婉燚"]], ids=["one name", "shared prefix and neighbour"]
)
def test_names_are_found_without_their_fragments(names):
    templates = ["今天{}来了。", "我和{}去吃饭。", "请问{}在吗？"]
    lines = [template.format(name) for name in names for template in templates]
    statistics = compute_text_statistics(lines, Models(reranker="none"))
    assert [word.text for word in statistics.words] == names
