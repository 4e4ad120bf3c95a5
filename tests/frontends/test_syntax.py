"""Which keys stay English in source code."""

import pytest

from ime.frontends.syntax import is_english_key


@pytest.mark.parametrize(
    ("region", "context", "key", "expected"),
    [
        ("code", "x = ", "a", True),
        ("code", "<b>你好", "a", False),
        ("code", "<b>你好", "<", True),
        ("string", '"你好', '"', True),
        ("string", '"你好', ",", False),
        ("string", '"\\', "n", True),
        ("string", '"\\\\', "n", False),
        ("string", '"%5.2', "f", True),
        ("string", '"50%', "d", False),
        ("string", 'f"{user.na', "m", True),
        ("string", 'f"{name}', "n", False),
        ("comment", "<!-- 你好 --", ">", True),
        ("comment", "#", "!", True),
        ("comment", "# 你好", "!", False),
    ],
)
def test_is_english_key_depends_on_region_and_context(region, context, key, expected):
    assert is_english_key(key, region, context) == expected
