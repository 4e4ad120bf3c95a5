"""Arithmetic: `v1+2*3` offers 7. It continues a number, or starts with `v(`."""

import re
from typing import override

from ime.composition.candidate_generator import GeneratedCandidates
from ime.composition.composer import Composer
from ime.composition.handlers.base import KeyHandler, insert_key, make_literal_candidates
from ime.composition.state import SessionState
from ime.config import Config

OPERATOR_KEYS = frozenset("+-*/%^")
_EXPRESSION_KEYS = OPERATOR_KEYS | frozenset("0123456789.()")
_KEYS_PATTERN = r"[vV](\(|-?\d+\.?\d*[-+*/%^])[-+*/%^\d.()]*"


class CalculatorHandler(KeyHandler):
    """The last candidate is the keys themselves, for text such as `v1-2`."""

    @override
    def matches_keys(self, keys: str, config: Config) -> bool:
        return re.fullmatch(_KEYS_PATTERN, keys) is not None

    @override
    def generate_candidates(self, composer: Composer) -> GeneratedCandidates:
        from ime.rewriters.arithmetic import evaluate_expression

        keys = composer.preedit.keys
        value = evaluate_expression(keys[1:])
        results = [value, f"{keys[1:]}={value}"] if value else []
        return make_literal_candidates(composer, [*results, keys])

    @override
    def enter_from_pinyin(self, state: SessionState, composer: Composer, key: str) -> bool:
        preedit = composer.preedit
        is_prefix = preedit.keys == "V" or (preedit.keys == "v" and not state.config.shuangpin)
        if key != "(" or not is_prefix or preedit.selections:
            return False
        insert_key(state, composer, key)
        return True

    @override
    def accepts_key(self, composer: Composer, key: str) -> bool:
        keys = composer.preedit.keys
        return key in _EXPRESSION_KEYS and (key != ")" or keys.count("(") > keys.count(")"))
