"""The input state of one text buffer: it takes key presses and returns views."""

from collections.abc import Callable
from contextlib import suppress

from ime.composition.candidate_generator import CandidateGenerator
from ime.composition.candidate_list import measure_candidate
from ime.composition.handlers import KEY_HANDLERS
from ime.composition.handlers.base import KeyResult, apply_composing_action
from ime.composition.handlers.idle import handle_idle_key
from ime.composition.handlers.markup import handle_composing_key
from ime.composition.key_names import check_key_name
from ime.composition.pending_update import PendingUpdate
from ime.composition.state import SessionState
from ime.composition.view import View
from ime.config import Config
from ime.decoder import Candidate
from ime.errors import ImeError
from ime.key_bindings import DEFAULT_KEYS, IDLE_ACTIONS, KEY_NAME_ALIASES, get_prediction_keys
from ime.notices import NoticeQueue
from ime.translation import translate


class Session:
    """Created by `Engine.session`. Use it from one thread at a time.

    A session tracks the text before the cursor through its own commits and through the keys that
    it leaves to the host application. Call `reset` when that text changes in any other way.

    Attributes:
        can_delete_text: set it if the host applies `View.delete_before`. The `reconvert` key
            is unhandled otherwise.
    """

    def __init__(
        self,
        generator: CandidateGenerator,
        notices: NoticeQueue,
        context: str,
        defer_learning: bool,
    ) -> None:
        self._state = SessionState(generator, KEY_HANDLERS, context, defer_learning)
        self.can_delete_text = False
        self._notices = notices
        self._has_unprocessed_context = bool(context)  # whether `read_ahead` has work to do
        generator.preload_rewriters()

    @property
    def mode(self) -> str:
        """Either "chinese" or "english"."""
        return self._state.mode

    @property
    def composing(self) -> bool:
        """Whether there are uncommitted keys."""
        return self._state.composer is not None

    @property
    def config(self) -> Config:
        """The engine's settings, with the overrides of this session."""
        return self._state.config

    @property
    def punctuation(self) -> str:
        """Either "chinese" or "ascii"."""
        return "chinese" if self._state.uses_chinese_punctuation else "ascii"

    @property
    def script(self) -> str:
        """The current output script, a value of the `script` setting."""
        return self._state.generator.script

    @property
    def syntax(self) -> str:
        """The last argument of `set_syntax`."""
        return self._state.syntax

    def set_syntax(self, syntax: str) -> None:
        """Report the buffer's file type as the host names it, such as "markdown"; "" if unknown."""
        if syntax != self._state.syntax:
            self._state.syntax = syntax
            self._state.surrounding_text.set_syntax(syntax)

    def set_page_width(self, width: int, measure: Callable[[Candidate], int] | None = None) -> None:
        """Limit a page to the candidates that fit in `width`, but at least one. 0 means no limit.

        `measure` returns the width of a candidate, by default the terminal cells of ` 1 text `.
        """
        if width < 0:
            raise ImeError(f"width cannot be {width}: give 0 or more")
        layout = self._state.page_layout
        layout.max_width, layout.measure = width, measure or measure_candidate

    def press(self, key: str) -> View:
        """Process `key`, which is one character or a prompt_toolkit key name.

        Raises `ImeError` for any other string.
        """
        state, key = self._state, KEY_NAME_ALIASES.get(key, key)
        action = state.actions_by_key.get(key)
        if action is None and len(key) != 1:
            check_key_name(key)
        if action == "toggle_mode":
            return self.apply_action(action)
        if action == "reconvert" and self._reconvert_before_cursor():
            return self._take_view()
        if composer := state.composer:
            result = handle_composing_key(state, composer, key)
            if result is not KeyResult.REDISPATCH:
                state.commit_if_complete()
                if key == " " and not state.composer:
                    state.add_space_after_latin(composer.preedit.selected_text)
                return self._take_view(handled=result is KeyResult.HANDLED)
        if state.is_space_pending:
            state.resolve_pending_space(key)
        return self._take_view(handled=handle_idle_key(state, key))

    def apply_action(self, action: str) -> View:
        """Apply a key action by name, for a mouse or a menu. `handled` says if it applied."""
        state = self._state
        if action not in DEFAULT_KEYS:
            raise ImeError(f"there is no action {action!r}: choose from {', '.join(DEFAULT_KEYS)}")
        if action == "toggle_mode":
            return self.set_mode("english" if state.mode == "chinese" else "chinese")
        if state.composer:
            is_handled = apply_composing_action(state, state.composer, action)
            state.commit_if_complete()
        elif action == "reconvert":
            is_handled = self._reconvert_before_cursor()
        else:
            is_handled = state.apply_toggle(action)
        return self._take_view(is_handled)

    def can_reconvert(self, text: str) -> bool:
        """Return whether `reconvert(text)` would start a composition."""
        from ime.composition.reconversion import plan_selection_reconversion

        return plan_selection_reconversion(self._state.generator, text) is not None

    def reconvert(self, text: str) -> View:
        """Start a composition for the hanzi `text`, which the host has deleted at the cursor.

        Cancelling the composition commits `text` again. So does this call, with a notice, unless
        `can_reconvert(text)`.
        """
        from ime.composition.reconversion import MAX_RECONVERTED_LENGTH, plan_selection_reconversion

        state = self._state
        state.commit_composition(convert=True)
        if reconversion := plan_selection_reconversion(state.generator, text):
            state.start_reconversion(reconversion)
        else:
            state.surrounding_text.commit_text(text)
            state.notice = f"Select 1 to {MAX_RECONVERTED_LENGTH} hanzi to reconvert"
        return self._take_view()

    def get_literal_preedit(self) -> tuple[str, int]:
        """Return the text that `flush(convert=False)` would commit, and the cursor index in it."""
        state = self._state
        if reconversion := state.reconversion:
            return reconversion.text + reconversion.suffix, len(reconversion.text)
        if state.composer is None:
            return "", 0
        preedit = state.composer.preedit
        return preedit.selected_text + preedit.keys, len(preedit.selected_text) + preedit.cursor

    def candidates(self, limit: int = 100) -> list[Candidate]:
        """Return the first `limit` candidates or predictions, regardless of the current page."""
        state = self._state
        candidate_list = state.composer.candidate_list if state.composer else state.predictions
        return candidate_list.get_first(max(limit, 0)) if candidate_list else []

    def select(self, index: int) -> View:
        """Select `candidates()[index]`. Once no keys remain, the text is committed and learned."""
        state, candidates = self._state, self.candidates(index + 1)
        if not 0 <= index < len(candidates):
            raise ImeError(f"there is no candidate {index}: index is outside the candidate list")
        if state.composer:
            state.composer.select_candidate(index)
            state.commit_if_complete()
        else:
            state.commit_prediction(candidates[index].text)
        return self._take_view()

    def flush(self, convert: bool = True) -> View:
        """Commit the composition, with the remaining keys converted or left as typed."""
        self._state.commit_composition(convert)
        self._state.predictions = None
        return self._take_view()

    def reset(self, context: str = "") -> View:
        """Discard the composition, and set the text before the cursor to `context`.

        If `context` matches the tracked text, predictions stay and Backspace can still revert the
        last commit. A host may therefore call this before every key while `composing` is false.
        """
        state = self._state
        if not state.surrounding_text.has_same_ending(context):
            state.clear_last_commit()
        state.composer = state.reconversion = None
        state.surrounding_text.replace_context(context)
        state.generator.vocabulary.set_buffer_text(context)
        # Hosts draw only the view of the key that follows, so queued notices wait for that view.
        return self._take_view(include_queued_notice=False)

    def cancel(self) -> View:
        """Discard the composition and any predictions, and keep the context."""
        self._state.cancel_composition()
        self._state.predictions = None
        return self._take_view()

    def set_mode(self, mode: str) -> View:
        """Switch to "chinese" or "english". A change commits the remaining keys as typed."""
        state = self._state
        if mode not in ("chinese", "english"):
            raise ImeError(f"mode cannot be {mode!r}: choose from chinese, english")
        if mode != state.mode:
            state.commit_composition(convert=False)
            state.clear_last_commit()
            state.mode = mode
            if mode == "chinese":
                state.surrounding_text.allow_conversion()
        return self._take_view(include_queued_notice=False)

    def view(self) -> View:
        """Return the current state, for redrawing. Its `commit` is always empty."""
        return self._take_view()

    def read_ahead(self) -> None:
        """Have the models process the last commit or the initial context now, not at the next key.

        It does nothing at other times, so a host may call it after drawing every view.
        """
        state = self._state
        if self._has_unprocessed_context and not state.composer and state.mode == "chinese":
            with suppress(ImeError):  # the next key raises the same error
                state.generator.prepare_context(state.surrounding_text.context)
        self._has_unprocessed_context = False

    def take_lesson(self) -> PendingUpdate | None:
        """With `defer_learning`, return the profile update of the last commit, once, or None.

        Call its `learn` when the text is known not to be a secret. Otherwise discard it.
        """
        update, self._state.deferred_update = self._state.deferred_update, None
        return update

    def bound_keys(self, composing: bool) -> list[str]:
        """Return the names of the keys that have an action during or between compositions.

        Printable characters are not listed: the session needs all of them in both states.
        """
        actions_by_key = self._state.actions_by_key
        keys = {
            key for key, action in actions_by_key.items() if composing or action in IDLE_ACTIONS
        }
        if composing:
            keys |= get_prediction_keys(self._state.config.keys)
        return sorted(key for key in keys if len(key) > 1)

    def _reconvert_before_cursor(self) -> bool:
        state = self._state
        if state.composer or state.mode != "chinese" or not self.can_delete_text:
            return False
        from ime.composition.reconversion import reconvert_before_cursor

        return reconvert_before_cursor(state)

    def _take_view(self, handled: bool = True, include_queued_notice: bool = True) -> View:
        """Return a view of the state, and clear the commit and the notice that it delivers."""
        state, view = self._state, View()
        view.mode, view.handled = state.mode, handled
        view.commit, state.surrounding_text.pending_commit = (
            state.surrounding_text.pending_commit,
            "",
        )
        view.delete_before, state.deleted_length = state.deleted_length, 0
        self._has_unprocessed_context |= bool(view.commit)
        # A background error, such as a failed save, replaces the confirmation of a key action.
        queued_notice = self._notices.take() if include_queued_notice else None
        if notice := queued_notice or state.notice:
            view.notice, state.notice = translate(notice), None
        composer, candidate_list = state.composer, state.predictions
        if composer:
            view.preedit, view.cursor = composer.render_preedit()
            candidate_list = composer.candidate_list
        if candidate_list:
            page = candidate_list.get_page()
            view.candidates, view.has_next_page = page.candidates, page.has_next_page
            view.page, view.page_start = page.number, page.start
            view.highlighted = candidate_list.highlighted_index - page.start
            view.numbered = composer is not None and composer.handler.selects_with_digits(composer)
        return view
