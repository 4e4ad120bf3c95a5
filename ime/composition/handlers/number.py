"""Numbers: `v` followed by digits offers the number in Chinese numerals."""

import re
from typing import override

from ime.composition.candidate_generator import GeneratedCandidates
from ime.composition.composer import Composer
from ime.composition.handlers.base import KeyHandler, insert_key, make_literal_candidates
from ime.composition.handlers.calculator import OPERATOR_KEYS
from ime.composition.state import SessionState
from ime.config import Config
from ime.pinyin.punctuation import is_ascii_digit
from ime.rewriters.latin_evidence import expects_latin
from ime.rewriters.numerals import list_number_forms


class NumberHandler(KeyHandler):
    """No syllable of full pinyin starts with `v`. In shuangpin some do, so only `V` is used."""

    @override
    def matches_keys(self, keys: str, config: Config) -> bool:
        return re.fullmatch(r"[vV]-?\d+\.?\d*", keys) is not None

    @override
    def generate_candidates(self, composer: Composer) -> GeneratedCandidates:
        keys = composer.preedit.keys
        texts = list_number_forms(keys[1:])
        texts.insert(0 if expects_latin(composer.context) else len(texts), keys)  # a version
        return make_literal_candidates(composer, texts)

    @override
    def enter_from_pinyin(self, state: SessionState, composer: Composer, key: str) -> bool:
        preedit = composer.preedit
        is_prefix = preedit.keys == "V" or (preedit.keys == "v" and not state.config.shuangpin)
        if not is_prefix or preedit.selections or not (is_ascii_digit(key) or key == "-"):
            return False
        insert_key(state, composer, key)
        return True

    @override
    def accepts_key(self, composer: Composer, key: str) -> bool:
        """A second dot is accepted too, and turns the keys into a token: v1.2.3."""
        if key in OPERATOR_KEYS:  # it starts a calculation, except that `-` may turn a page back
            return not composer.candidate_list.highlighted_index
        return is_ascii_digit(key) or key == "."
