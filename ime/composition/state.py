"""The mutable state of one session, and the operations on it that all key handlers share."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal, NamedTuple

from ime.composition.candidate_generator import CandidateGenerator
from ime.composition.candidate_list import CandidateList, PageLayout
from ime.composition.composer import Composer
from ime.composition.pending_update import PendingUpdate, create_pending_update
from ime.composition.surrounding_text import SurroundingText
from ime.composition.token_update import create_token_update
from ime.composition.tokenizer import ends_in_option_prefix
from ime.key_bindings import build_key_map
from ime.pinyin.punctuation import convert_to_full_width, is_ascii_digit, is_ascii_letter
from ime.rewriters.latin_evidence import is_spaced_text

if TYPE_CHECKING:
    from ime.composition.handlers.base import KeyHandler


class Reconversion(NamedTuple):
    """Committed text, and the keys that convert to it."""

    text: str
    keys: str
    suffix: str = ""  # the punctuation after `text`, which follows the new text too


class SessionState:
    """Key handlers have no state of their own: they read and modify this object."""

    def __init__(
        self,
        generator: CandidateGenerator,
        handlers: Sequence[KeyHandler],
        context: str,
        defer_learning: bool,
    ) -> None:
        self.generator = generator
        self.handlers = handlers
        self.config = config = generator.config
        self.actions_by_key = build_key_map(config.keys)
        self.mode = config.mode
        self.uses_full_width = config.full_width
        self.surrounding_text = SurroundingText(context)
        self.composer: Composer | None = None  # None between compositions
        self.predictions: CandidateList | None = None  # next words, shown after a commit
        self.notice: str | None = None  # for the next view
        # What the previous key committed: selected candidates, unconverted keys, or neither.
        self.last_commit_type: Literal["selections", "literal"] | None = None
        self.last_update: PendingUpdate | None = None  # Backspace after its commit reverts it
        self.deferred_update: PendingUpdate | None = None  # until the host takes it
        self.syntax = ""  # the host's name for the file type; empty if unknown
        self.page_layout = PageLayout(config.page_size)
        self.last_conversion: Reconversion | None = None  # the last commit, if it was pinyin
        self.reconversion: Reconversion | None = None  # what the composition replaces
        self.deleted_length = 0  # characters that the next view asks the host to delete
        # Space has just selected a Latin word. It becomes a space too if Latin text follows.
        self.is_space_pending = False
        self._defer_learning = defer_learning
        generator.vocabulary.set_buffer_text(context)

    @property
    def uses_chinese_punctuation(self) -> bool:
        return self.generator.uses_chinese_punctuation

    def create_composer(self, keys: str, context_suffix: str = "") -> Composer:
        """Return a composer for `keys`, with `context_suffix` assumed to precede them."""
        context = self.surrounding_text.context + " " * self.is_space_pending + context_suffix
        is_option = is_ascii_letter(keys) and len(keys) == 1 and ends_in_option_prefix(context)
        handlers = self.handlers[-1:] if is_option else self.handlers
        return Composer(self.generator, handlers, context, keys, self.page_layout)

    def add_space_after_latin(self, text: str) -> None:
        """Decide whether the Space that has just committed `text` is also a space.

        It is one at once if `text` is Latin and the writer puts spaces around such text. After any
        other Latin ending it is pending.
        """
        if not (text[-1:].isascii() and text[-1:].isalnum()):
            return
        context = self.surrounding_text.context.removesuffix(text)
        is_word_start = text.isascii() and not context[-1:].isalnum()
        follows_english = context[-1:] == " " and context[-2:].isascii()
        if is_word_start and (
            is_spaced_text(context) or (context[-1:] == " " and not follows_english)
        ):
            self.surrounding_text.commit_text(" ")
        else:
            self.is_space_pending = True

    def resolve_pending_space(self, key: str) -> None:
        """Commit or drop the pending space for the idle `key`. A letter leaves it to its commit."""
        if not (len(key) == 1 and is_ascii_letter(key)):
            self.is_space_pending = False
            if key == "-" or is_ascii_digit(key):
                self.surrounding_text.commit_text(" ")

    def start_reconversion(self, reconversion: Reconversion) -> None:
        """Start a composition in place of text that the host deletes."""
        self.clear_last_commit()
        self.reconversion, self.composer = reconversion, self.create_composer(reconversion.keys)

    def cancel_composition(self) -> None:
        """Discard the composition. If it is a reconversion, commit the original text."""
        if reconversion := self.reconversion:
            self.surrounding_text.commit_text(reconversion.text + reconversion.suffix)
        self.composer = self.reconversion = None

    def commit_composition(self, convert: bool) -> None:
        """Commit the composition, if any, with its remaining keys converted or left as typed."""
        if composer := self.composer:
            if not convert and self.reconversion:
                self.cancel_composition()
                return
            if convert:
                composer.select_remaining()
            else:
                composer.select_literal(composer.preedit.keys)
            self.commit_if_complete(predict=False)
            if not convert:
                self.last_commit_type = "literal"

    def commit_if_complete(self, predict: bool = True) -> None:
        """End the composition if it has no keys left, and commit and learn its selections."""
        composer = self.composer
        if composer is None or composer.preedit.keys:
            return
        suffix = self.reconversion.suffix if self.reconversion else ""
        self.composer = self.reconversion = None
        if not composer.preedit.selections:
            self.surrounding_text.commit_text(suffix)
            return
        text = composer.preedit.selected_text
        if self.is_space_pending and (self.config.english_spacing or is_ascii_letter(text[:1])):
            self.surrounding_text.commit_text(" ")
        self.is_space_pending = False
        update: PendingUpdate | None = create_token_update(composer)
        if update is None and composer.best is not None:
            context = self.surrounding_text.context
            update = create_pending_update(self.generator, context, composer.preedit)
        self.last_update = update
        if self._defer_learning:
            self.deferred_update = update
        elif update:
            update.learn()
        if self.uses_full_width:
            text = convert_to_full_width(text)
        is_conversion = update and not text.isascii()
        self.last_conversion = (
            Reconversion(text, composer.preedit.all_keys) if is_conversion else None
        )
        self.surrounding_text.commit_text(text + suffix)
        self.last_commit_type = "selections"
        if predict and update:
            self._update_predictions()

    def commit_prediction(self, text: str) -> None:
        """Commit a predicted word without learning it, and predict the next one."""
        self.surrounding_text.commit_text(text)
        self.clear_last_commit()
        self._update_predictions()

    def clear_last_commit(self) -> None:
        """Make the last commit final: Backspace no longer reverts it, and its predictions close."""
        self.last_update = self.predictions = self.last_commit_type = self.last_conversion = None
        self.is_space_pending = False

    def apply_toggle(self, action: str | None) -> bool:
        """Apply `action` if it toggles the punctuation, width or script. Return whether it did."""
        if action == "toggle_punctuation":
            self.generator.uses_chinese_punctuation = not self.uses_chinese_punctuation
            self.notice = f"Punctuation: {'Chinese' if self.uses_chinese_punctuation else 'ASCII'}"
        elif action == "toggle_full_width":
            self.uses_full_width = not self.uses_full_width
            self.notice = f"Width: {'full' if self.uses_full_width else 'half'}"
        elif action == "toggle_script":
            self.notice = f"Script: {self.generator.toggle_script()}"
        else:
            return False
        return True

    def _update_predictions(self) -> None:
        if self.config.prediction:
            self.generator.set_context(self.surrounding_text.context)
            words = self.generator.predict_next_words()
            self.predictions = CandidateList(words, self.page_layout) if words else None
