"""The state of one input context: a text field, or a window whose fields share one context."""

from dataclasses import replace

from ime.composition.view import View
from ime.engine import Engine
from ime.frontends.keys import end_composition_for_host_key
from ime.key_bindings import build_key_map

# "latin" is a URL, e-mail, phone or number field. "password" includes a PIN.
FIELD_TYPES = ("text", "latin", "private", "password")
_ALWAYS_TRACKED_KEYS = ("enter", "tab", "backspace")


class InputContext:
    """A session, with the mode and the surrounding text that belong to the focused field."""

    def __init__(self, engine: Engine) -> None:
        self.field_type = "text"
        self._modes_by_field_type: dict[str, str] = {}  # only those that the user has chosen
        self.set_engine(engine)

    @property
    def is_passing_through(self) -> bool:
        """Whether keys must bypass the session. A private field converts only on request."""
        is_private = self.field_type == "private"
        return self.field_type == "password" or (is_private and self.session.mode == "english")

    def set_engine(self, engine: Engine) -> None:
        """Start a session on `engine`, in the current mode."""
        self._default_mode = engine.config.mode
        self.session = session = engine.session(defer_learning=True)
        session.set_mode(self._get_mode())
        self._reported_text: str | None = None
        # Shift toggles the mode here. The toggle keys are left to `ime run` and the plug-ins.
        actions_by_key = build_key_map(engine.config.keys)
        self._toggle_keys = {key for key, name in actions_by_key.items() if name == "toggle_mode"}
        self._named_keys = {
            is_composing: {*session.bound_keys(is_composing), *_ALWAYS_TRACKED_KEYS}
            for is_composing in (False, True)
        }

    def set_field_type(self, field_type: str) -> str:
        """Switch to the mode of `field_type`. Return the keys that this commits, as typed."""
        if field_type == self.field_type:
            return ""
        commit = self.end_composition().commit
        if self.field_type == "private":
            self.session.reset()  # otherwise its text would be the context of a learned commit
        self.field_type = field_type
        self.session.set_mode(self._get_mode())
        return commit

    def toggle_mode(self) -> View:
        if self.field_type == "password":
            return self.session.view()
        mode = "english" if self.session.mode == "chinese" else "chinese"
        self._modes_by_field_type[self.field_type] = mode
        return self.session.set_mode(mode)

    def set_surrounding_text(self, text: str) -> None:
        """Use the application's `text` before the cursor as the context, if it has changed.

        Reports are asynchronous, so an unchanged one may predate commits that the session knows of.
        """
        if text != self._reported_text and not self.session.composing:
            self._reported_text = text
            self.session.reset(text)

    def press_key(self, key: str | None, has_caps_lock: bool) -> View:
        """Process a key press. `key` is None if it has no name."""
        session = self.session
        if self.field_type == "text":  # the next URL or private field starts in English again
            self._modes_by_field_type.pop("latin", None)
            self._modes_by_field_type.pop("private", None)
        if key is None or not self._is_session_key(key, has_caps_lock):
            view = end_composition_for_host_key(session, key or "", View(handled=False))
            self._reported_text = None  # the key may move the cursor or edit the text
            return replace(session.cancel(), commit=view.commit, handled=False)
        view = end_composition_for_host_key(session, key, session.press(key))
        if not view.handled and len(key) > 1 and key not in _ALWAYS_TRACKED_KEYS:
            self._reported_text = None
        return view

    def end_composition(self) -> View:
        """Commit the composition as typed, without learning it."""
        view = self.session.flush(convert=False)
        self.session.take_lesson()
        self._reported_text = None
        return view

    def learn_commit(self) -> None:
        """Learn the last commit, unless the field is private."""
        update = self.session.take_lesson()
        if update and self.field_type in ("text", "latin"):
            update.learn()

    def _get_mode(self) -> str:
        default_mode = self._default_mode if self.field_type == "text" else "english"
        return self._modes_by_field_type.get(self.field_type, default_mode)

    def _is_session_key(self, key: str, has_caps_lock: bool) -> bool:
        if key in self._toggle_keys:
            return False
        if len(key) == 1:
            return not has_caps_lock
        return key in self._named_keys[self.session.composing]
