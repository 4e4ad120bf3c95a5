"""Look-up in the bundled tables."""

import pytest

from ime.files.bundled import get_bundled_path
from ime.rewriters.tables import open_table

pytestmark = pytest.mark.parametrize(
    "name",
    ["symbols.tsv", "readings.tsv", "strokes.tsv", "stroke-index.tsv", "traditional-forms.tsv"],
)


def test_get_values_matches_linear_scan(name):
    lines = get_bundled_path(name).read_text(encoding="utf-8").splitlines()
    for line in [*lines[::37], lines[-1]]:
        key, values = line.split("\t")
        assert open_table(name).get_values(key) == values.split()


@pytest.mark.parametrize("key", ["a", "\U0010ffff"])
def test_get_values_returns_empty_list_for_missing_key(name, key):
    assert open_table(name).get_values(key) == []
