import pytest

from ime import Config, Engine, ImeError
from ime.pinyin.full_pinyin import INTERJECTIONS
from ime.pinyin.shuangpin import LAYOUT_NAMES, load_layout
from ime.pinyin.syllables import SYLLABLES

REGULAR_SYLLABLES = [syllable for syllable in SYLLABLES if syllable not in INTERJECTIONS]
SAMPLE_SYLLABLES = ["shuang", "pin", "an", "ang", "er", "lv", "ying"]
# The keys of SAMPLE_SYLLABLES in each layout's published chart.
PUBLISHED_KEYS = {
    "xiaohe": "ul pb an ah er lv yk",
    "ziranma": "ud pn an ah er lv yy",
    "microsoft": "ud pn oj oh or ly y;",
    "sogou": "ud pn oj oh or ly y;",
    "ziguang": "ig py or os oj lv y;",
    "abc": "vt pc oj oh or lv yy",
    "jiajia": "ih pl af ag eq lv yq",
}


def create_exact_engine(**settings):
    return Engine(config=Config(reranker="none", slips=False, english=False, **settings))


def is_listed(engine, keys, syllable):
    """Whether a candidate reads all `keys` as `syllable`. A short list is tried first."""
    return any(
        candidate.pinyin == syllable and candidate.consumed == len(keys)
        for limit in (2, 2000)
        for candidate in engine.convert(keys, limit=limit)
    )


@pytest.fixture(scope="module")
def syllables_with_hanzi():
    engine = create_exact_engine()
    syllables = {each for each in REGULAR_SYLLABLES if is_listed(engine, each, each)}
    assert len(syllables) > 410
    return syllables


@pytest.mark.parametrize("name", LAYOUT_NAMES)
def test_layout_matches_published_chart(name):
    layout = load_layout(name)
    actual = [layout.get_key_pairs(syllable)[0] for syllable in SAMPLE_SYLLABLES]
    assert actual == PUBLISHED_KEYS[name].split()


@pytest.mark.parametrize("name", LAYOUT_NAMES)
def test_layout_has_keys_for_every_syllable(name):
    assert all(map(load_layout(name).get_key_pairs, REGULAR_SYLLABLES))


@pytest.mark.parametrize("name", LAYOUT_NAMES)
def test_every_key_pair_converts_to_its_syllable(name, syllables_with_hanzi):
    layout, engine = load_layout(name), create_exact_engine(shuangpin=name)
    for syllable in sorted(syllables_with_hanzi):
        for keys in layout.get_key_pairs(syllable):
            assert is_listed(engine, keys, syllable), (syllable, keys)


def test_user_layout_overrides_keys_of_its_base(tmp_path):
    (tmp_path / "mine.toml").write_text('base = "xiaohe"\n[keys]\nzh = "u"\nsh = "v"\n')
    (tmp_path / "config.toml").write_text('shuangpin = "mine.toml"')
    engine = Engine(config=Config.load(tmp_path / "config.toml"))
    assert engine.convert("usgo")[0].text == "中国"


@pytest.mark.parametrize(
    ("toml", "message"),
    [
        ('base = "other"', "choose from xiaohe"),
        ("colour = 1", "no setting 'colour'"),
        ('[keys]\nzh = "v"', "cannot be typed"),
        ('base = "abc"\n[keys]\nxx = "v"', "cannot hold 'xx'"),
        ('base = "abc"\n[keys]\nzh = "中"', "keys.zh cannot be"),
        ('base = "abc"\n[keys]\nzh = ";"', "zha cannot be typed"),
        ('base = "abc"\nzero_initial = 3', "zero_initial cannot be"),
        ('base = "abc"\nkeys = 3', "must be a table"),
    ],
)
def test_load_layout_rejects_invalid_file(tmp_path, toml, message):
    (tmp_path / "mine.toml").write_text(toml, encoding="utf-8")
    with pytest.raises(ImeError, match=message):
        load_layout(str(tmp_path / "mine.toml"))
