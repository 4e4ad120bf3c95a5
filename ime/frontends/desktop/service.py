"""The methods of `ime serve --desktop`: the behaviour that IBus and fcitx5 have in common."""

import time
from collections.abc import Callable
from typing import Any

from ime.composition.view import View
from ime.errors import ImeError
from ime.frontends.desktop import keysyms
from ime.frontends.desktop.engine_reloader import EngineReloader
from ime.frontends.desktop.input_context import FIELD_TYPES, InputContext
from ime.frontends.desktop.panel import EMPTY_PANEL, Switch, Update, build_panel, build_switches
from ime.frontends.desktop_activity import clear_desktop_typing, mark_desktop_typing

MAX_INPUT_CONTEXTS = 32  # the least recently focused one is discarded
MAX_SHIFT_TAP_SECONDS = 0.5  # a longer press is probably a Shift+click
_ACTIONS = (
    *("toggle_mode", "toggle_punctuation", "toggle_script"),
    *("next_page", "previous_page", "next_candidate", "previous_candidate"),
)


class DesktopService:
    """Each method handles one event and returns an `Update`.

    `context` is the framework's id of an input context, which is created at its first use, so a
    client can continue with a restarted server. `field` is one of `FIELD_TYPES`.
    """

    def __init__(self, reloader: EngineReloader) -> None:
        self._reloader = reloader
        self._contexts: dict[str, InputContext] = {}  # least recently used first
        self._current: InputContext | None = None
        self._shift_press_time: float | None = None  # while Shift is down with no other key
        # What the client shows now.
        self._is_panel_visible = True  # a client may show that the previous server failed
        self._page_start_index = 0
        self._switches: list[Switch] = []

    def get_method_table(self) -> dict[str, Callable[..., Any]]:
        methods: list[Callable[..., Any]] = [
            *(self.ping, self.focus_context, self.process_key, self.select_candidate),
            *(self.apply_action, self.end_composition),
        ]
        return {method.__name__: method for method in methods}

    def read_ahead(self) -> None:
        """Process the last commit. The server calls this between requests."""
        if self._current:
            self._current.session.read_ahead()

    def ping(self) -> Update:
        """Do nothing. The response tells a client that the server has started."""
        return Update()

    def focus_context(self, context: str, field: str) -> Update:
        """Report that `context` has the focus, or that the type of its field has changed."""
        self._reload_settings()
        current = self._activate_context(context)
        commit = current.set_field_type(_validate_choice("field", field, FIELD_TYPES))
        self._shift_press_time, self._switches = None, []
        return self._build_update(current, current.session.view(), commit)

    def process_key(
        self,
        context: str,
        field: str,
        keysym: int,
        modifiers: int = 0,
        is_release: bool = False,
        surrounding_text: str | None = None,
        has_selection: bool = False,
    ) -> Update:
        """`surrounding_text` precedes the cursor or the selection. Omit it if it is unknown.

        It is not used during a composition.
        """
        is_shift_tap = self._track_shift(keysym, modifiers, is_release)
        if not is_shift_tap and (is_release or keysyms.is_modifier_keysym(keysym)):
            return Update()
        self._reload_settings()
        current = self._activate_context(context)
        commit = current.set_field_type(_validate_choice("field", field, FIELD_TYPES))
        if current.is_passing_through:
            view = View(handled=False)
        elif is_shift_tap:
            view = self._toggle_mode(current)
            view.handled = False
        else:
            current.session.can_delete_text = bool(surrounding_text) and not has_selection
            if surrounding_text is not None:
                current.set_surrounding_text(surrounding_text)
            key = keysyms.get_key_name(keysym, modifiers)
            view = current.press_key(key, bool(modifiers & keysyms.CAPS_LOCK_MASK))
            if current.session.mode == "chinese":
                mark_desktop_typing()
        return self._build_update(current, view, commit) | Update(handled=view.handled)

    def select_candidate(self, context: str, index: int) -> Update:
        """Select the candidate at `index` of the current page. A stale `index` does nothing."""
        current = self._activate_context(context)
        list_index = self._page_start_index + index
        if index < 0 or list_index >= len(current.session.candidates(list_index + 1)):
            return Update()
        return self._build_update(current, current.session.select(list_index))

    def apply_action(self, context: str, action: str) -> Update:
        """Apply a key action for a click on the panel or on the candidate window."""
        current = self._activate_context(context)
        if _validate_choice("action", action, _ACTIONS) == "toggle_mode":
            return self._build_update(current, self._toggle_mode(current))
        view = current.session.apply_action(action)
        if action.startswith("toggle_"):
            view.notice = None  # the panel itself shows the new value
        return self._build_update(current, view)

    def end_composition(self, context: str) -> Update:
        """Report a focus loss or a reset. `commit` is the preedit that was shown.

        The client ignores `commit` if its framework or the application commits the preedit itself.
        """
        self._shift_press_time = None
        if context not in self._contexts:
            return Update()
        commit = self._contexts[context].end_composition().commit
        if self._contexts[context] is self._current:
            self._is_panel_visible = False
        if not commit:
            return Update(panel=EMPTY_PANEL)
        mark_desktop_typing()
        return Update(commit=commit, panel=EMPTY_PANEL)

    def _activate_context(self, context_id: str) -> InputContext:
        """Make an input context the current one. It inherits the punctuation and the script."""
        context = self._contexts.pop(context_id, None) or InputContext(self._reloader.engine)
        self._contexts[context_id] = context
        if len(self._contexts) > MAX_INPUT_CONTEXTS:
            del self._contexts[next(iter(self._contexts))]
        if self._current is not None and self._current is not context:
            if context.session.punctuation != self._current.session.punctuation:
                context.session.apply_action("toggle_punctuation")
            if context.session.script != self._current.session.script:
                context.session.apply_action("toggle_script")
        self._current = context
        return context

    def _reload_settings(self) -> None:
        """Apply a changed settings file, except during a composition."""
        is_composing = self._current is not None and self._current.session.composing
        if not is_composing and self._reloader.reload_if_changed():
            for context in self._contexts.values():
                context.set_engine(self._reloader.engine)

    def _track_shift(self, keysym: int, modifiers: int, is_release: bool) -> bool:
        """Return whether this event ends a short press of Shift with no other key."""
        press_time, is_shift = self._shift_press_time, keysym in keysyms.SHIFT_KEYSYMS
        if not is_release:
            held_modifiers = keysyms.SHIFT_MASK | keysyms.CONTROL_MASK | keysyms.SHORTCUT_MASK
            is_alone = is_shift and not modifiers & held_modifiers
            self._shift_press_time = time.monotonic() if is_alone else None
            return False
        if not is_shift or press_time is None:
            return False
        self._shift_press_time = None
        return time.monotonic() - press_time < MAX_SHIFT_TAP_SECONDS

    @staticmethod
    def _toggle_mode(context: InputContext) -> View:
        view = context.toggle_mode()
        if view.mode == "english" and not view.commit:
            clear_desktop_typing()
        return view

    def _build_update(self, context: InputContext, view: View, commit_prefix: str = "") -> Update:
        """Learn the commit in `view`, and return what the client has to change."""
        update = Update(delete_count=view.delete_before) if view.delete_before else Update()
        if commit := commit_prefix + view.commit:
            update["commit"] = commit
            context.learn_commit()
            mark_desktop_typing()
        panel = build_panel(context.session, view)
        if panel is not EMPTY_PANEL or self._is_panel_visible:
            update["panel"] = panel
        self._is_panel_visible = panel is not EMPTY_PANEL
        self._page_start_index = view.page_start
        if (switches := build_switches(context.session)) != self._switches:
            update["switches"] = self._switches = switches
        return update


def _validate_choice(name: str, value: str, choices: tuple[str, ...]) -> str:
    if value not in choices:
        raise ImeError(f"{name} cannot be {value!r}: choose from {', '.join(choices)}")
    return value
