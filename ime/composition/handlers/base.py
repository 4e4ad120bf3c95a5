"""The interface of a key handler, and the key handling that all input types have in common."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from enum import Enum, auto
from string import ascii_letters, digits

from ime.composition.candidate_generator import GeneratedCandidates
from ime.composition.composer import Composer
from ime.composition.state import SessionState
from ime.composition.surrounding_text import is_printable_key
from ime.composition.word_actions import WORD_ACTIONS
from ime.config import Config
from ime.decoder import MAX_KEYS
from ime.rewriters.base import make_literal_candidate

LETTER_KEYS = frozenset(ascii_letters)


class KeyResult(Enum):
    """What remains to be done with a key after a handler has seen it."""

    HANDLED = auto()  # nothing
    UNHANDLED = auto()  # the host processes it, and the composition continues
    REDISPATCH = auto()  # it ended the composition, and is processed again as an idle key


class KeyHandler(ABC):
    """The behaviour of one input type. Instances are stateless and shared by all sessions.

    A `key` is one character or a canonical key name, such as "backspace".
    """

    @abstractmethod
    def matches_keys(self, keys: str, config: Config) -> bool:
        """Return whether a composition with these remaining `keys` is of this input type."""

    @abstractmethod
    def generate_candidates(self, composer: Composer) -> GeneratedCandidates:
        """Return the candidates for the composer's keys. It is called after every edit."""

    def starts_composition(self, state: SessionState, key: str) -> bool:
        """Return whether `key`, pressed between compositions in Chinese mode, starts one."""
        return False

    def enter_from_pinyin(self, state: SessionState, composer: Composer, key: str) -> bool:
        """Process `key` and return true if it turns a pinyin composition into this input type."""
        return False

    def accepts_key(self, composer: Composer, key: str) -> bool:
        """Return whether `key`, which is not a letter, is inserted into the keys."""
        return False

    def selects_with_digits(self, composer: Composer) -> bool:
        """Return whether digits select candidates, in which case hosts draw the labels."""
        return False

    def selects_with_keys(self, composer: Composer) -> bool:
        """Return whether the keys of `pick_second` and `pick_third` select, or are text."""
        return composer.candidate_list.get_candidate(1) is not None

    def handle_key(self, state: SessionState, composer: Composer, key: str) -> KeyResult:
        """Process `key` during a composition. The caller commits it if no keys remain."""
        if (
            key in LETTER_KEYS
            or self.accepts_key(composer, key)
            or (key == "'" and key not in state.actions_by_key)
        ):
            insert_key(state, composer, key)
            return KeyResult.HANDLED
        return self.handle_command_key(state, composer, key)

    def handle_command_key(self, state: SessionState, composer: Composer, key: str) -> KeyResult:
        """Process a key that is not inserted: apply its action, or commit if it is printable."""
        if len(key) == 1 and key in digits and self.selects_with_digits(composer):
            composer.select_by_label(key)
            return KeyResult.HANDLED
        if apply_composing_action(state, composer, state.actions_by_key.get(key)):
            return KeyResult.HANDLED
        if not is_printable_key(key):
            return KeyResult.UNHANDLED
        state.commit_composition(convert=True)
        return KeyResult.REDISPATCH


def insert_key(state: SessionState, composer: Composer, key: str) -> None:
    """Insert `key`, or set a notice if the composition already has `MAX_KEYS` keys."""
    if len(composer.preedit.all_keys) < MAX_KEYS:
        composer.insert_key(key)
    else:
        state.notice = f"A composition holds at most {MAX_KEYS} keys: commit it first"


def make_literal_candidates(composer: Composer, texts: Iterable[str]) -> GeneratedCandidates:
    """Return `texts` as candidates that each cover all the composer's keys."""
    key_count = len(composer.preedit.keys)
    return GeneratedCandidates(None, (make_literal_candidate(text, key_count) for text in texts))


def apply_composing_action(state: SessionState, composer: Composer, action: str | None) -> bool:
    """Apply a key action during a composition. Return false if it does not apply."""
    if composer.apply_action(action):
        return True
    if action == "commit_keys":
        state.commit_composition(convert=False)
    elif action == "cancel":
        state.cancel_composition()
    elif action in WORD_ACTIONS:
        candidate_list = composer.candidate_list
        highlighted = candidate_list.get_candidate(candidate_list.highlighted_index)
        if composer.best and highlighted:
            state.notice = WORD_ACTIONS[action](composer, highlighted)
            composer.reset_candidates()
    elif state.apply_toggle(action):
        composer.reset_candidates()
    else:
        return False
    return True
