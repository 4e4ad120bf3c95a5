"""Pending punctuation: a mark whose form depends on the next key.

After a digit or unconverted letters, `.`, `,` and `:` may be ASCII (3.14, notes.txt) or Chinese
(429。). So may a bracket or a backslash that usually starts markup.
"""

import re
from typing import override

from ime.composition.candidate_generator import GeneratedCandidates
from ime.composition.composer import Composer
from ime.composition.handlers.base import (
    LETTER_KEYS,
    KeyHandler,
    KeyResult,
    make_literal_candidates,
)
from ime.composition.state import SessionState
from ime.config import Config
from ime.pinyin.punctuation import (
    NUMBER_SEPARATORS,
    get_chinese_punctuation,
    is_ascii_letter,
)

_PENDING_KEYS = NUMBER_SEPARATORS | frozenset("[<\\!")
# After a hanzi these marks are Chinese, unless the given key follows: ![image], a literal block::
_MARKUP_SECOND_KEYS = {"!": "[", ":": ":"}
# The number of a list item or a section, alone on its line: 1, 12, ## 2.1
_ITEM_NUMBER = r"[\s>#*-]*\d{1,2}(?:\.\d{1,2})*"


class PendingPunctuationHandler(KeyHandler):
    """The composition is the one key. Its candidates are the ASCII and the Chinese form."""

    @override
    def matches_keys(self, keys: str, config: Config) -> bool:
        return keys in _PENDING_KEYS

    @override
    def generate_candidates(self, composer: Composer) -> GeneratedCandidates:
        key = composer.preedit.keys
        chinese_form = get_chinese_punctuation(key, "", composer.generator.config.punctuation_map)
        forms = (chinese_form, key) if _prefers_chinese(composer) else (key, chinese_form)
        return make_literal_candidates(composer, forms)

    @override
    def starts_composition(self, state: SessionState, key: str) -> bool:
        if key not in _PENDING_KEYS or not state.uses_chinese_punctuation:
            return False
        text = state.surrounding_text
        follows_letters = state.last_commit_type == "literal" and key in ".:"
        follows_digit = key in NUMBER_SEPARATORS and text.context[-1:].isdecimal()
        return follows_letters or follows_digit or (key not in ".," and text.is_ambiguous_mark(key))

    @override
    def handle_key(self, state: SessionState, composer: Composer, key: str) -> KeyResult:
        """Commit the ASCII form, unless the key is repeated or a letter follows `,` or `:`."""
        pending_key, action = composer.preedit.keys, state.actions_by_key.get(key)
        if action in ("backspace", "next_candidate", "previous_candidate") and key != "tab":
            composer.apply_action(action)
            return KeyResult.HANDLED
        if _prefers_chinese(composer):
            if key == _MARKUP_SECOND_KEYS[pending_key]:
                composer.select_literal(pending_key + key)
                return KeyResult.HANDLED
            state.commit_composition(convert=True)
            return KeyResult.HANDLED if action == "pick" else KeyResult.REDISPATCH
        is_browsing = composer.candidate_list.highlighted_index > 0
        if key in LETTER_KEYS and not is_browsing and _may_start_suffix(state, pending_key):
            composer.insert_key(key)  # the letters decide: notes.txt and 3.x, but 429。你好
            return KeyResult.HANDLED
        is_repeated = key == pending_key and key not in "[\\"  # [[ and \\ are markup
        if is_repeated or (key in LETTER_KEYS and pending_key in ",:"):
            composer.candidate_list.move_highlight(1)
        is_chinese = composer.candidate_list.highlighted_index > 0
        state.commit_composition(convert=True)
        if is_repeated or (is_chinese and action == "pick"):
            return KeyResult.HANDLED
        return KeyResult.REDISPATCH


def _prefers_chinese(composer: Composer) -> bool:
    previous = composer.context[-1:]
    is_after_hanzi = previous.isalpha() and not previous.isascii()
    return is_after_hanzi and composer.preedit.keys in _MARKUP_SECOND_KEYS


def _may_start_suffix(state: SessionState, pending_key: str) -> bool:
    """Return whether `pending_key` and a letter may continue the word or number before them."""
    line = state.surrounding_text.line
    if pending_key in NUMBER_SEPARATORS and is_ascii_letter(line[-1:]):
        return True
    return pending_key == "." and not re.fullmatch(_ITEM_NUMBER, line)
