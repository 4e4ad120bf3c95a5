"""Entry by code point: `U4e00` or `U+4e00` offers 一."""

import re
import sys
from typing import override

from ime.composition.candidate_generator import GeneratedCandidates
from ime.composition.composer import Composer
from ime.composition.handlers.base import KeyHandler, insert_key
from ime.composition.state import SessionState
from ime.config import Config
from ime.decoder import Candidate
from ime.pinyin.punctuation import is_ascii_digit
from ime.rewriters.tables import get_readings

_MIN_DIGITS = 4  # so that `U2` and `U571` are text
# Controls, surrogates, line and paragraph separators, and unassigned code points.
_EXCLUDED_CATEGORIES = ("Cc", "Cs", "Zl", "Zp", "Cn")


class CodePointHandler(KeyHandler):
    """Keys without a digit or `+` are pinyin or English, so U+FACE needs its `+`."""

    @override
    def matches_keys(self, keys: str, config: Config) -> bool:
        return re.fullmatch(r"U\+?[0-9a-fA-F]{0,6}", keys) is not None

    @override
    def generate_candidates(self, composer: Composer) -> GeneratedCandidates:
        from unicodedata import category, name

        keys = composer.preedit.keys
        digits = keys[1:].removeprefix("+")
        candidates = [Candidate(keys, len(keys), "")]
        if len(digits) >= _MIN_DIGITS and int(digits, 16) <= sys.maxunicode:
            character = chr(int(digits, 16))
            if category(character) not in _EXCLUDED_CATEGORIES:
                comment = get_readings(character) or name(character, "").lower()
                candidates.insert(0, Candidate(character, len(keys), "", comment=comment))
        return GeneratedCandidates(None, iter(candidates))

    @override
    def enter_from_pinyin(self, state: SessionState, composer: Composer, key: str) -> bool:
        preedit = composer.preedit
        is_code_key = is_ascii_digit(key) or key == "+"
        if preedit.selections or not is_code_key or preedit.cursor < len(preedit.keys):
            return False
        if key != "+" and composer.handler.selects_with_digits(composer):  # `Ude` is U的
            return False
        if not self.matches_keys(preedit.keys + key, state.config):
            return False
        insert_key(state, composer, key)
        return True

    @override
    def accepts_key(self, composer: Composer, key: str) -> bool:
        return is_ascii_digit(key)
