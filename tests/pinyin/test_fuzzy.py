import pytest

from ime.pinyin.fuzzy import FUZZY_PAIRS, generate_fuzzy_rules, parse_fuzzy_pairs


@pytest.mark.parametrize("pair", FUZZY_PAIRS)
def test_fuzzy_rules_substitute_only_the_sounds_of_their_pair(pair):
    first, second = pair.split("/")
    rules = [rule for rule in generate_fuzzy_rules(parse_fuzzy_pairs([pair])) if not rule.flags]
    assert rules
    for rule in rules:
        expected_keys = set()
        for typed, intended in (first, second), (second, first):
            expected_keys.add(typed + rule.syllable.removeprefix(intended))
            expected_keys.add(rule.syllable.removesuffix(intended) + typed)
        assert rule.keys in expected_keys
