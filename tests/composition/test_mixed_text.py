"""`Engine.convert` on text that is more than lower-case pinyin."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ime import Engine


@pytest.fixture(scope="module")
def engine():
    return Engine()


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ("ni hao", "你好"),
        ("  nihao \r\n", "你好"),
        ("zai\u00a0jian", "再见"),
        ("ni3hao3", "你好"),
        ("Nǐ hǎo", "你好"),
        ("ni\u030cha\u030co", "你好"),
        ("lǜsè", "绿色"),
        ("ｎｉｈａｏ", "你好"),
        ("NIHAO", "你好"),
        ("Beijing", "北京"),
        ("iPad", "iPad"),
        ("nihao, shijie!", "你好，世界！"),
        ("woyou3gepingguo", "我有3个苹果"),
        ("jiageshi3.14yuan.", "价格是3.14元。"),
        ('tashuo:"nihao"', "他说：“你好”"),
        ("nihao😀世界", "你好😀世界"),
        ("qingkan https://example.com/a?b=1 xiexie", "请看 https://example.com/a?b=1 谢谢"),
        ("fadao me@example.com", "发到 me@example.com"),
        ("dakai main.py he README.md.", "打开 main.py 和 README.md。"),
        ("qu github.com/ime kan", "去 github.com/ime 看"),
        ("yunxing`make`ba", "运行`make`吧"),
        ("nihao.shijie", "你好。世界"),
        ("xihuan café", "喜欢 café"),
        ("I'm OK", "I'm OK"),
        ("Hello, World!", "Hello, World!"),
        ("woyong Visual Studio", "我用Visual Studio"),
        ("12:30", "12:30"),
        *((token, token) for token in ("k8s", "python3", "v1.2.3", "node.js", "c++", "--force")),
        ("fix: xiufu wenti", "fix: 修复问题"),
        ("docker compose", "docker compose"),
        ("ni hao, this is a test", "你好，this is a test"),
        ("wo yong docker compose bushu", "我用docker compose部署"),
        ("python he java", "Python和Java"),
        ("woyongk8sjiqun", "我用k8s集群"),
        ("zhegec++", "这个c++"),
        ("genb2b", "跟b2b"),
        ("anzhuangv1.2", "安装v1.2"),
        ("womenv1.2", "我们v1.2"),
        ("gengxinv2.0banben", "更新v2.0版本"),
        ("meinv1.65mi", "美女1.65米"),
        ("zaiv8zhong", "在v8中"),
        ("dev1.2", "dev1.2"),
        ("kangpt4", "看gpt4"),
        ("woyongpython3.ranhou", "我用python3。然后"),
        ("woyongpython.ranhou", "我用Python。然后"),
        ("woyongc++xiedaima", "我用c++写代码"),
        ("429.nihao", "429。你好"),
        ("1.nihao", "1.你好"),
    ],
)
def test_convert_covers_whole_input(engine, keys, expected):
    best = engine.convert(keys)[0]
    assert (best.text, best.consumed) == (expected, len(keys))


@pytest.mark.parametrize("keys", ["", " \n"])
def test_convert_returns_no_candidates_for_blank_input(engine, keys):
    assert engine.convert(keys) == []


def test_consumed_includes_white_space_of_input(engine):
    keys = " xi an jiao tong"
    candidate = next(each for each in engine.convert(keys, limit=50) if each.text == "西安")
    assert keys[candidate.consumed :].strip() == "jiao tong"


def test_convert_accepts_input_longer_than_max_keys(engine):
    assert engine.convert("jintiantianqihenhao" * 30)[0].text == "今天天气很好" * 30


@settings(derandomize=True, deadline=None, max_examples=150, database=None)
@given(
    st.text(st.sampled_from("nihaoXV '’;.,3@/:ǎü\1\0\n\ud800好😀") | st.characters(), max_size=12)
)
def test_convert_returns_valid_candidates_for_any_text(engine, text):
    candidates = engine.convert(text, context=text, limit=3)
    assert bool(candidates) == bool(text.strip())
    assert all(each.text and 0 < each.consumed <= len(text) for each in candidates)
