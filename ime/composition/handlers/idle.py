"""Keys that arrive between compositions, including a key that has just ended one."""

from ime.composition.candidate_list import CandidateList
from ime.composition.state import SessionState
from ime.composition.surrounding_text import is_printable_key
from ime.key_bindings import get_prediction_keys
from ime.pinyin.punctuation import convert_to_full_width, is_ascii_letter


def handle_idle_key(state: SessionState, key: str) -> bool:
    """Process `key`. Return false if the host has to process it."""
    surrounding_text = state.surrounding_text
    if state.predictions and _handle_prediction_key(state, state.predictions, key):
        return True
    if key == "backspace" and state.last_update and state.last_commit_type == "selections":
        state.last_update.revert()
    is_handled = state.mode == "chinese" and _handle_chinese_key(state, key)
    is_handled = is_handled or _handle_full_width_key(state, key)
    state.predictions = state.last_commit_type = None
    if key == "backspace" and _ends_in_punctuation_after_letter(surrounding_text.context):
        # Deleting the 。 of README。 suggests that a dot was meant, so the next one is pending.
        state.last_commit_type = "literal"
    if is_handled:
        return True
    if surrounding_text.pending_commit and is_printable_key(key):
        surrounding_text.commit_text(key)  # so that the host cannot insert it before the commit
        return True
    surrounding_text.track_host_key(key)
    return False


def _handle_prediction_key(state: SessionState, predictions: CandidateList, key: str) -> bool:
    """Accept a prediction or move its highlight. Up and Down are left to the host."""
    action = state.actions_by_key.get(key)
    if key in get_prediction_keys(state.config.keys):
        state.commit_prediction(predictions.get_first(predictions.highlighted_index + 1)[-1].text)
    elif action in ("next_candidate", "previous_candidate") and key not in ("up", "down"):
        predictions.move_highlight(1 if action == "next_candidate" else -1)
    else:
        return False
    return True


def _handle_chinese_key(state: SessionState, key: str) -> bool:
    """Apply a toggle, start a composition or commit Chinese punctuation, if `key` does one."""
    surrounding_text = state.surrounding_text
    if state.apply_toggle(state.actions_by_key.get(key)):
        return True
    if key == " " or not is_printable_key(key) or surrounding_text.is_literal():
        return False
    if any(handler.starts_composition(state, key) for handler in state.handlers):
        state.composer = state.create_composer(key)
        return True
    if not state.uses_chinese_punctuation or key.isalnum():
        return False
    punctuation = surrounding_text.convert_mark(key, state.config.punctuation_map)
    if punctuation != key:
        surrounding_text.commit_text(punctuation)
    return punctuation != key


def _handle_full_width_key(state: SessionState, key: str) -> bool:
    """Toggle the width, or commit the full-width form of `key`. Both apply in either mode."""
    if state.actions_by_key.get(key) == "toggle_full_width":
        return state.apply_toggle("toggle_full_width")
    if not state.uses_full_width or len(key) > 1 or not " " <= key <= "~":
        return False
    if state.surrounding_text.is_literal():
        return False
    state.surrounding_text.commit_text(convert_to_full_width(key))
    return True


def _ends_in_punctuation_after_letter(context: str) -> bool:
    return context[-1:] in ("。", "：") and is_ascii_letter(context[-2:-1])
