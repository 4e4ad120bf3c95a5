import pytest

from ime.models.taggers.pinyin import SYLLABLE_GROUPS, split_syllables


@pytest.mark.parametrize("spelling", ["fan'gan", "xian", "xi'huan'ni", "lve", "pin'yin"])
def test_split_syllables_returns_conventional_split(spelling):
    expected = [SYLLABLE_GROUPS[syllable] for syllable in spelling.split("'")]
    assert split_syllables(spelling.replace("'", "")) == expected
