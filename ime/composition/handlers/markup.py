"""Marks that end a composition, although their keys usually act on it or extend it."""

import re

from ime.composition.composer import Composer
from ime.composition.handlers.base import LETTER_KEYS, KeyResult
from ime.composition.markup.dialects import COMMIT_MESSAGE, COMMIT_TYPES
from ime.composition.state import SessionState
from ime.pinyin.punctuation import OPENING_KEY_BY_CLOSING_KEY, find_open_mark

_MARKUP_KEYS = frozenset("[]()}>`:!_")
_OPEN_EMPHASIS = r"(?<![\w/])__?(?:[^_\s][^_]*)?\Z"


def handle_composing_key(state: SessionState, composer: Composer, key: str) -> KeyResult:
    """Process `key` as markup if it is that, and otherwise pass it to the composer's handler."""
    keys = composer.preedit.keys
    if keys[-1:] == "'" and composer.best and key not in LETTER_KEYS:
        return _handle_key_after_apostrophe(state, composer, key)
    if key in _MARKUP_KEYS and composer.stroke_filter is None:
        if _is_commit_type(state, composer, key) or _is_task_mark(state, composer, key):
            state.commit_composition(convert=False)
            return KeyResult.REDISPATCH
        if _is_markup_key(state, composer, key):
            state.commit_composition(convert=True)
            return KeyResult.REDISPATCH
    return composer.handler.handle_key(state, composer, key)


def _is_markup_key(state: SessionState, composer: Composer, key: str) -> bool:
    """Return whether `key` closes a mark that precedes the composition, or opens markup.

    `[` and the backtick keep their actions once the highlight has moved.
    """
    text = state.surrounding_text
    if opening_key := OPENING_KEY_BY_CLOSING_KEY.get(key):
        if opening_key in composer.preedit.keys:
            return False
        return find_open_mark(key, text.get_prose_line(), state.config.punctuation_map) is not None
    if composer.best is None or composer.candidate_list.highlighted_index:
        return False
    if key == "_":  # otherwise it would start an identifier
        return re.search(_OPEN_EMPHASIS, text.get_prose_line()) is not None and (
            not composer.best.text.isascii()
        )
    closes_code_span = key == "`" and text.line.count("`") % 2 == 1
    return closes_code_span or key in text.get_dialect().composing_marks


def _is_commit_type(state: SessionState, composer: Composer, key: str) -> bool:
    """Return whether the keys and `key` start a conventional commit's subject, as in `ci(`."""
    text = state.surrounding_text
    if key not in "(:!" or text.get_dialect() is not COMMIT_MESSAGE or text.line:
        return False
    return re.fullmatch(COMMIT_TYPES, composer.preedit.all_keys) is not None


def _is_task_mark(state: SessionState, composer: Composer, key: str) -> bool:
    """Return whether the keys and `key` complete a checked task box, `- [x]`."""
    is_mark = key == "]" and composer.preedit.all_keys in ("x", "X")
    return is_mark and state.surrounding_text.context.endswith(" [")


def _handle_key_after_apostrophe(state: SessionState, composer: Composer, key: str) -> KeyResult:
    """Process `key`. An apostrophe that no syllable follows closes an open single quote."""
    text, punctuation_map = state.surrounding_text, state.config.punctuation_map
    open_mark = find_open_mark("'", text.get_prose_line(), punctuation_map)
    is_enter = state.actions_by_key.get(key) == "commit_keys"
    if open_mark is None or not (is_enter or len(key) == 1):
        return composer.handler.handle_key(state, composer, key)
    if key.isdigit() or (key in state.actions_by_key and not is_enter):
        result = composer.handler.handle_key(state, composer, key)
        state.commit_if_complete(predict=False)
    else:
        state.commit_composition(convert=True)
        result = KeyResult.REDISPATCH
    if state.composer is None:
        text.commit_text(open_mark.closing)
    return result
