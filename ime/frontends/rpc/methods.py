"""The methods of `ime serve`. Their names and parameter names are those of the protocol."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import count
from typing import Any

from ime.composition.key_names import check_key_name
from ime.composition.view import View
from ime.decoder import MAX_KEYS
from ime.engine import Engine
from ime.errors import ImeError
from ime.files.sensitive import is_sensitive_path
from ime.frontends.candidate_bar import fit_page_to_bar, fit_page_to_column
from ime.frontends.jsonrpc import JsonObject
from ime.frontends.keys import NOT_RECONVERTIBLE_NOTICE, bypass_session, is_desktop_key
from ime.frontends.rpc.serialization import serialize_candidate, serialize_view
from ime.frontends.rpc.server import MAX_MESSAGE_BYTES
from ime.frontends.rpc.words import WordMethods
from ime.frontends.syntax import SYNTAX_REGIONS, ends_composition, is_english_key
from ime.key_bindings import build_key_map
from ime.session import Session

PROTOCOL_VERSION = 1
MAX_SESSIONS = 256
MAX_TEXT_LENGTH = 10_000
MAX_CANDIDATES = 1000


@dataclass
class _RemoteSession:
    """A session, and what the editor reported with the key that started its composition."""

    session: Session
    default_syntax: str = ""
    syntax_region: str = "text"
    is_private: bool = False
    path: str = ""  # of the file being edited

    def finish_request(self, view: View, width: int = 0) -> JsonObject:
        """Learn the commit in `view`, unless the buffer may hold secrets, and serialize `view`."""
        update = self.session.take_lesson()
        if update and not self.is_private and not is_sensitive_path(self.path):
            update.learn()
        return serialize_view(view, width, self.session.config.vertical)

    def fit_page(self, width: int, height: int) -> None:
        """Limit a page to the candidates that fit the editor's pop-up. 0 means no limit."""
        if self.session.config.vertical:
            fit_page_to_column(self.session, max(height, 0))
        elif width > 0:
            fit_page_to_bar(self.session, width)
        else:
            self.session.set_page_width(0)

    def report_buffer(self, syntax: str | None, is_private: bool, path: str) -> None:
        """Record what the editor reported. The file's name stands in for an unknown `syntax`."""
        self.is_private, self.path = is_private, path
        self.session.set_syntax((self.default_syntax if syntax is None else syntax) or path)


class RpcMethods:
    """The open sessions of one server. A `session` parameter is an id that `open` returned."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._sessions: dict[int, _RemoteSession] = {}
        self._session_ids = count(1)

    def get_method_table(self) -> dict[str, Callable[..., Any]]:
        """Return the methods that a client can call, by name."""
        words = WordMethods(self._engine)
        methods: list[Callable[..., Any]] = [
            *(self.describe, self.open, self.close, self.press, self.select, self.candidates),
            *(self.flush, self.cancel, self.reset, self.set_mode, self.convert, self.rewrite),
            *(self.reconvert, words.add_word, words.list_words, words.forget_word),
        ]
        return {method.__name__: method for method in methods}

    def read_ahead(self) -> None:
        """Process each session's last commit. The server calls this between requests."""
        for remote in self._sessions.values():
            remote.session.read_ahead()

    def describe(self) -> JsonObject:
        limits = {
            "message_bytes": MAX_MESSAGE_BYTES,
            "sessions": MAX_SESSIONS,
            "text": MAX_TEXT_LENGTH,
            "candidates": MAX_CANDIDATES,
            "keys": MAX_KEYS,
        }
        methods = list(self.get_method_table())
        return {"protocol": PROTOCOL_VERSION, "methods": methods, "limits": limits}

    def open(
        self,
        context: str = "",
        mode: str | None = None,
        settings: JsonObject | None = None,
        syntax: str = "",
        can_delete_text: bool = False,
    ) -> JsonObject:
        """Create a session. Return its id, and the named keys that the plug-in has to map."""
        if len(self._sessions) >= MAX_SESSIONS:
            raise ImeError(f"at most {MAX_SESSIONS} sessions can be open: close one first")
        session = self._engine.session(
            context, defer_learning=True, syntax=syntax, settings=settings
        )
        session.can_delete_text = can_delete_text
        view = session.set_mode(mode or session.mode)
        session_id = next(self._session_ids)
        self._sessions[session_id] = _RemoteSession(session, syntax)
        actions_by_key = build_key_map(session.config.keys)
        toggle_keys = {key for key, action in actions_by_key.items() if action == "toggle_mode"}
        reconvert_keys = {key for key, action in actions_by_key.items() if action == "reconvert"}
        unused_keys = toggle_keys if can_delete_text else toggle_keys | reconvert_keys
        keys = {
            "toggle": sorted(toggle_keys),
            "idle": sorted({"backspace", *session.bound_keys(composing=False)} - unused_keys),
            "composing": sorted({*session.bound_keys(composing=True)} - unused_keys),
            "reconvert": sorted(reconvert_keys),
        }
        return {"session": session_id, "mode": view.mode, "keys": keys, "notice": view.notice or ""}

    def close(self, session: int) -> None:
        self._get_session(session)
        del self._sessions[session]

    def press(
        self,
        session: int,
        key: str,
        context: str | None = None,
        place: str = "text",
        private: bool = False,
        path: str = "",
        width: int = 0,
        height: int = 0,
        syntax: str | None = None,
        force: bool = False,
    ) -> JsonObject:
        """Process a key. While composing, only `key`, `width` and `height` are used."""
        if place not in SYNTAX_REGIONS:
            raise ImeError(f"place cannot be {place!r}: choose from {', '.join(SYNTAX_REGIONS)}")
        if not key:
            raise ImeError("key cannot be empty: give one character or a key name")
        check_key_name(key)
        remote = self._get_session(session)
        remote.fit_page(width, height)
        if remote.session.composing:
            is_english = ends_composition(key, remote.syntax_region)
        else:
            remote.syntax_region = place = "text" if force else place
            remote.report_buffer(syntax, private, path)
            is_english = is_english_key(key, place, context or "")
            if context is not None:
                remote.session.reset(context)
            if force:  # switching to Chinese overrides a code block for one composition
                remote.session.set_mode("english")
                remote.session.set_mode("chinese")
        if is_english or is_desktop_key(remote.session, key):
            return remote.finish_request(bypass_session(remote.session), width)
        return remote.finish_request(remote.session.press(key), width)

    def reconvert(
        self,
        session: int,
        text: str,
        context: str = "",
        private: bool = False,
        path: str = "",
        width: int = 0,
        height: int = 0,
        syntax: str | None = None,
    ) -> JsonObject:
        """Start a composition for the selected `text`, which the editor deletes if `handled`."""
        remote = self._get_session(session)
        if remote.session.composing:
            raise ImeError("reconvert cannot interrupt a composition: call flush or cancel first")
        if not remote.session.can_reconvert(text):
            view = View(mode=remote.session.mode, handled=False, notice=NOT_RECONVERTIBLE_NOTICE)
            return serialize_view(view, width)
        remote.syntax_region = "text"
        remote.report_buffer(syntax, private, path)
        remote.fit_page(width, height)
        remote.session.reset(context)
        return remote.finish_request(remote.session.reconvert(text), width)

    def select(self, session: int, index: int, width: int = 0) -> JsonObject:
        _check_range("index", index, MAX_CANDIDATES - 1)
        remote = self._get_session(session)
        return remote.finish_request(remote.session.select(index), width)

    def candidates(self, session: int, limit: int = 100) -> list[JsonObject]:
        _check_range("limit", limit, MAX_CANDIDATES)
        return list(map(serialize_candidate, self._get_session(session).session.candidates(limit)))

    def flush(self, session: int, convert: bool = True) -> JsonObject:
        remote = self._get_session(session)
        return remote.finish_request(remote.session.flush(convert))

    def cancel(self, session: int) -> JsonObject:
        return serialize_view(self._get_session(session).session.cancel())

    def reset(self, session: int, context: str = "") -> JsonObject:
        return serialize_view(self._get_session(session).session.reset(context))

    def set_mode(self, session: int, mode: str) -> JsonObject:
        remote = self._get_session(session)
        return remote.finish_request(remote.session.set_mode(mode))

    def convert(self, keys: str, context: str = "", limit: int = 10) -> list[JsonObject]:
        _check_range("the length of keys", len(keys), MAX_TEXT_LENGTH)
        _check_range("limit", limit, MAX_CANDIDATES)
        return list(map(serialize_candidate, self._engine.convert(keys, context, limit)))

    def rewrite(self, text: str, context: str = "") -> str:
        """Return `text` with its pinyin converted, keeping the white space around it."""
        _check_range("the length of text", len(text), MAX_TEXT_LENGTH)
        keys = text.strip()
        candidates = self._engine.convert(keys, context, limit=1) if keys else []
        if not candidates:
            return text
        return text.replace(keys, candidates[0].text + keys[candidates[0].consumed :])

    def _get_session(self, session_id: int) -> _RemoteSession:
        if session_id not in self._sessions:
            raise ImeError(f"there is no session {session_id}: call open first")
        return self._sessions[session_id]


def _check_range(name: str, value: int, maximum: int) -> None:
    if not 0 <= value <= maximum:
        raise ImeError(f"{name} cannot be {value}: the range is 0 to {maximum}")
