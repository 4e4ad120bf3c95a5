"""One `org.freedesktop.IBus.Engine` object: it forwards events, and draws the server's updates."""

from collections.abc import Callable
from typing import Any

from ime.frontends.desktop.ibus import variants
from ime.frontends.desktop.ibus.description import MODE_PROPERTY_KEY
from ime.frontends.desktop.ibus.server_process import ServerProcess
from ime.frontends.desktop.panel import EMPTY_PANEL, Panel, Update

MAX_SURROUNDING_CHARACTERS = 4000
_FAILURE_NOTICE = "ime cannot start: run `ime doctor`"
_RELEASE_MASK = 1 << 30
_CAPABILITY_SURROUNDING_TEXT = 1 << 5
_PREEDIT_COMMIT = 1  # the preedit mode in which a focus loss or a reset commits the preedit
# Qt commits the preedit by itself, and in 5.15 and 6.4 it does not tell the daemon so. A preedit
# that is marked invisible is not committed a second time, and Qt still draws it, without a cursor.
_QT_CLIENT_NAME = "QIBusInputContext"
_PASSWORD_PURPOSES = (8, 9)  # password, PIN
_LATIN_PURPOSES = (2, 3, 4, 5, 6)  # digits, number, phone, URL, e-mail
_HINT_PRIVATE, _HINT_HIDDEN_TEXT = 1 << 11, 1 << 12
_ACTIONS_BY_METHOD = {
    "PageUp": "previous_page",
    "PageDown": "next_page",
    "CursorUp": "previous_candidate",
    "CursorDown": "next_candidate",
}


class IBusEngineObject:
    """The daemon attaches one engine to whichever input context has the focus.

    `emit_signal` takes the name of a signal, its D-Bus signature and its arguments.
    """

    def __init__(self, path: str, server: ServerProcess, emit_signal: Callable[..., None]) -> None:
        self._path = path
        self._server = server
        self._emit_signal = emit_signal
        self._context_id = path  # until the daemon names an input context
        self._has_focus = self._is_qt_client = False
        self._field_type = "text"
        self._capabilities = 0
        self._surrounding_text: str | None = None
        self._has_selection = False
        self._panel = EMPTY_PANEL
        self._has_shown_failure = False

    def handle_method(self, name: str, arguments: list[Any]) -> None:
        """Handle a method that has no result. One that needs no action is ignored."""
        match name, arguments:
            case "FocusIn", []:
                self._handle_focus_in(self._path)
            case "FocusInId", [context_id, client_name]:
                self._is_qt_client = client_name == _QT_CLIENT_NAME
                self._handle_focus_in(context_id)
            case "FocusOut" | "FocusOutId" | "Disable" | "Reset", _:
                # The daemon or the application commits the preedit: see `_PREEDIT_COMMIT`.
                self._server.call("end_composition", context=self._context_id)
                self._has_focus &= name == "Reset"
                self._draw_panel(EMPTY_PANEL)
            case "SetCapabilities", [capabilities]:
                self._capabilities = capabilities
            case "SetSurroundingText", [text, cursor_index, anchor_index]:
                text = variants.deserialize_text(text)[: min(cursor_index, anchor_index)]
                self._has_selection = cursor_index != anchor_index
                if self._field_type != "password":
                    self._surrounding_text = text[-MAX_SURROUNDING_CHARACTERS:]
            case "CandidateClicked", [index, _, _]:
                self._call_server("select_candidate", index=index)
            case "PropertyActivate", [key, _] if key in (
                MODE_PROPERTY_KEY,
                "punctuation",
                "script",
            ):
                switch_name = "mode" if key == MODE_PROPERTY_KEY else key
                self._call_server("apply_action", action=f"toggle_{switch_name}")
            case _ if name in _ACTIONS_BY_METHOD:
                self._call_server("apply_action", action=_ACTIONS_BY_METHOD[name])

    def process_key(self, keysym: int, state: int) -> bool:
        """Return whether the key is withheld from the application."""
        if self._field_type == "password":
            return False
        is_release = bool(state & _RELEASE_MASK)
        needs_text = not is_release and not self._panel["preedit"]  # a composition keeps its own
        has_text = needs_text and self._capabilities & _CAPABILITY_SURROUNDING_TEXT
        update = self._call_server(
            "process_key",
            field=self._field_type,
            keysym=keysym,
            modifiers=state & ~_RELEASE_MASK,
            is_release=is_release,
            surrounding_text=self._surrounding_text if has_text else None,
            has_selection=self._has_selection,
        )
        if update is None and not is_release:
            self._draw_failure_notice()
        return bool(update and update.get("handled"))

    def set_content_type(self, purpose: int, hints: int) -> None:
        if self._field_type == "private":
            self._surrounding_text = None
        if purpose in _PASSWORD_PURPOSES or hints & _HINT_HIDDEN_TEXT:
            self._field_type, self._surrounding_text = "password", None
        elif hints & _HINT_PRIVATE:
            self._field_type = "private"
        else:
            self._field_type = "latin" if purpose in _LATIN_PURPOSES else "text"
        self.report_focus()

    def report_focus(self) -> None:
        """Tell the server which field has the focus, if any."""
        if self._has_focus:
            self._call_server("focus_context", field=self._field_type)

    def commit_preedit(self) -> None:
        """Commit the preedit as typed, because the server that held the composition has failed."""
        self._apply_update(Update(commit=self._panel["preedit"], panel=EMPTY_PANEL))

    def _handle_focus_in(self, context_id: str) -> None:
        self._context_id, self._has_focus = context_id, True
        self._surrounding_text, self._has_shown_failure = None, False
        self._emit_signal("RequireSurroundingText", "")
        self.report_focus()

    def _call_server(self, method: str, **params: object) -> Update | None:
        update = self._server.call(method, context=self._context_id, **params)
        if update:
            self._apply_update(update, is_new_focus=method == "focus_context")
        return update

    def _apply_update(self, update: Update, is_new_focus: bool = False) -> None:
        if delete_count := update.get("delete_count"):
            self._emit_signal("DeleteSurroundingText", "iu", -delete_count, delete_count)
        if commit := update.get("commit"):
            self._draw_panel(EMPTY_PANEL)  # so that a reset during the commit finds no preedit
            self._emit_signal("CommitText", "v", variants.serialize_text(commit))
        if "panel" in update:
            self._draw_panel(update["panel"])
        switches = update.get("switches", [])
        if is_new_focus:
            self._emit_signal("RegisterProperties", "v", variants.serialize_properties(switches))
        for switch in switches:
            self._emit_signal("UpdateProperty", "v", variants.serialize_property(switch))

    def _draw_panel(self, panel: Panel) -> None:
        previous, self._panel = self._panel, panel
        preedit, auxiliary = panel["preedit"], panel["auxiliary"]
        if preedit or previous["preedit"]:
            text, is_visible = variants.serialize_preedit(preedit), not self._is_qt_client
            arguments = (text, panel["cursor"], is_visible and bool(preedit), _PREEDIT_COMMIT)
            self._emit_signal("UpdatePreeditText", "vubu", *arguments)
        if auxiliary != previous["auxiliary"]:
            text = variants.serialize_text(auxiliary)
            self._emit_signal("UpdateAuxiliaryText", "vb", text, bool(auxiliary))
        if panel["candidates"] or previous["candidates"]:
            table = variants.serialize_lookup_table(panel)
            self._emit_signal("UpdateLookupTable", "vb", table, bool(panel["candidates"]))

    def _draw_failure_notice(self) -> None:
        """Show the notice until the next key, once after each focus change."""
        panel = EMPTY_PANEL.copy()
        if self._server.is_failing_repeatedly and not self._has_shown_failure:
            panel["auxiliary"], self._has_shown_failure = _FAILURE_NOTICE, True
        self._draw_panel(panel)
