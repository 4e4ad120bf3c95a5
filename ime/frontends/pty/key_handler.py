"""Maps each key to the bytes that the child process receives."""

from collections.abc import Callable

from ime.composition.view import View
from ime.engine import Engine
from ime.frontends.candidate_bar import fit_page_to_bar
from ime.frontends.display_text import escape_controls
from ime.frontends.keys import bypass_session, format_key_label, press_terminal_key
from ime.frontends.pty.command_line import CommandLine
from ime.frontends.pty.echo_tracker import EchoTracker
from ime.frontends.pty.fence_tracker import FenceTracker
from ime.frontends.pty.key_parser import InputKey, parse_character_key
from ime.frontends.pty.password_detector import PasswordDetector
from ime.frontends.pty.program import ForegroundProgram
from ime.frontends.pty.program_modes import ProgramModes
from ime.frontends.pty.shared_screen import SharedScreen
from ime.frontends.pty.status_row import get_bar_width, render_message_row, render_view_row
from ime.translation import translate

_ESCAPE_KEY = InputKey("escape", b"\x1b")
_LINE_ENDING_KEYS = ("enter", "c-c", "c-d")


class PtyKeyHandler:
    """Converts keys with a `Session`, except while the child is reading a secret.

    `is_input_hidden` returns whether the terminal's flags are those of a password prompt.
    `uses_sensitive_file` returns whether the foreground job has a sensitive file; commits are not
    learned while it does. After any exception, `error_message` is set and all keys pass through.
    `InputKey` describes the key names that are not keys, such as `report`.
    """

    def __init__(
        self,
        engine: Engine,
        screen: SharedScreen,
        is_input_hidden: Callable[[], bool],
        uses_sensitive_file: Callable[[], bool] = lambda: False,
    ) -> None:
        self.error_message: str | None = None
        self._session = engine.session(defer_learning=True)
        self._view = self._session.view()
        self._screen = screen
        self._password_detector = PasswordDetector(is_input_hidden)
        self._echo_tracker = EchoTracker()
        self._uses_sensitive_file = uses_sensitive_file
        self._has_sensitive_file: bool | None = None  # its cached result; None when stale
        self._toggle_keys = engine.config.keys["toggle_mode"]
        self._toggle_label = format_key_label(engine.config, "toggle_mode")
        self._program_modes = ProgramModes(self._session.mode)
        self._command_line = CommandLine()
        self._fence_tracker = FenceTracker()
        # The state needed to undo an Escape that turns out to be the start of a paste marker.
        self._mode_before_escape = self._session.mode
        self._data_sent_for_escape = b""

    @property
    def is_composing(self) -> bool:
        return self._session.composing

    def handle_key(self, key: InputKey) -> bytes:
        """Return the bytes to send to the child for `key`."""
        if key.name == "report":
            return self._screen.filter_report(key.data)
        if key.name.endswith("paste-marker") and not self._screen.child_uses_bracketed_paste:
            key = InputKey(key.name, b"")
        if self.error_message is None:
            try:
                return self._dispatch_key(key)
            except Exception as error:
                self._record_error(error)
        return key.data

    def observe_output(self, output: bytes) -> None:
        """Process the child's `output`. Call it after `SharedScreen.filter_output`."""
        if self.error_message is None:
            try:
                self._password_detector.observe_output(output)
                self._echo_tracker.observe_output(output)
                self._switch_program(self._program_modes.program)  # the screen may have changed
            except Exception as error:
                self._record_error(error)

    def observe_program(self, program: ForegroundProgram | None) -> None:
        """Switch to the mode of the foreground `program`. A change discards any composition."""
        if program and self.error_message is None:
            try:
                self._switch_program(program)
            except Exception as error:
                self._record_error(error)

    def read_ahead(self) -> None:
        """Do work between keys that the next key or commit would otherwise wait for."""
        if self.error_message is None:
            try:
                self._session.read_ahead()
                if self._session.composing:
                    self._check_sensitive_file()
            except Exception as error:
                self._record_error(error)

    def render_status_row(self) -> str:
        columns = self._screen.columns
        if self.error_message is not None:
            message = translate(f"The input method failed: {self.error_message}")
            return render_message_row(" EN ", message, columns)
        if self._password_detector.is_reading_password(self._screen.is_alternate_screen):
            return render_message_row(
                " ** ", translate("Password: keys are not converted"), columns, is_hint=True
            )
        return render_view_row(self._view, f"{self._toggle_label} 中/EN", columns)

    def _dispatch_key(self, key: InputKey) -> bytes:
        session, detector = self._session, self._password_detector
        if key.name == "alt" and self._is_escape_prefix(key):
            next_key = parse_character_key(key.data[1:])
            return self._dispatch_key(_ESCAPE_KEY) + self._dispatch_key(next_key)
        if key.name == "late-paste-marker":
            self._view = session.set_mode(self._mode_before_escape)
            return key.data.removeprefix(self._data_sent_for_escape)
        previous_mode = session.mode
        if not detector.is_reading_password(self._screen.is_alternate_screen):
            data = self._convert_key(key)
        elif key.name in self._toggle_keys:  # the user overrides the detection
            detector.dismiss_prompt()
            self._view, data = session.set_mode("chinese"), b""
        else:
            data = self._pass_secret_key(key)
        if key.name == "escape":
            self._mode_before_escape, self._data_sent_for_escape = previous_mode, data
            if data.endswith(key.data):  # the child receives it, and may leave an insert mode
                self._view = session.set_mode("english")
        is_pasted_line = key.name == "paste" and key.data.endswith((b"\r", b"\n"))
        if is_pasted_line or (key.name in _LINE_ENDING_KEYS and data.endswith(key.data)):
            detector.end_line()
            self._echo_tracker.end_line()
            self._view = self._reset_context()  # the line may have been an unrecognised secret
            if self._is_at_new_command():
                self._view = session.set_mode("english")
        return data

    def _is_escape_prefix(self, key: InputKey) -> bool:
        """Return whether to read Alt+key as Escape and then the key, which sends the same bytes.

        A modal editor reads it that way itself. Behind ssh or tmux, only its `:` is recognised.
        """
        is_modal = self._program_modes.program.kind == "modal_editor" or key.data == b"\x1b:"
        return self._session.composing or (self._screen.is_alternate_screen and is_modal)

    def _is_at_new_command(self) -> bool:
        """Return whether a line that has just ended was a complete command of a local shell."""
        modes = self._program_modes
        is_local_shell = modes.is_command_line and modes.program.kind == "shell"
        return is_local_shell and not self._command_line.find_open_quote()

    def _is_shell_quote(self, key: InputKey) -> bool:
        is_separator = key.name == "'" and self._session.composing  # as in xi'an
        is_command_line = self._program_modes.is_command_line
        return is_command_line and not is_separator and self._command_line.is_shell_quote(key.name)

    def _convert_key(self, key: InputKey) -> bytes:
        session = self._session
        # Earlier lines are context too, but Backspace cannot be trusted to reach them.
        session.can_delete_text = self._echo_tracker.has_line_text
        if session.mode == "chinese" and self._is_shell_quote(key):
            self._view = view = bypass_session(session)
        else:
            self._view = view = press_terminal_key(session, key.name)
        data = self._encode_commit(view.commit) if view.commit else b""
        if view.delete_before:
            data = self._encode_deletion(view.delete_before) + data
        if view.candidates:
            self._fit_page(view)
        if view.handled:
            return data
        is_character = len(key.name) == 1
        if is_character:
            self._echo_tracker.record_text(key.name)
        pasted_text = key.data.decode(errors="ignore") if key.name == "paste" else ""
        # Also tracked while another program runs, because the shell may read this text afterwards.
        self._command_line.append_text(pasted_text)
        self._command_line.apply_key(key.name)
        if not self._program_modes.is_command_line:
            self._fence_tracker.apply_key(key.name)
        if key.name in _LINE_ENDING_KEYS and not self._program_modes.is_command_line:
            self._command_line.clear()
        self._password_detector.record_ordinary_input(key.name if is_character else pasted_text)
        if session.mode == "english" or not (is_character or key.name == "backspace"):
            self._has_sensitive_file = None  # the key may be a command that opens another file
        return data + key.data

    def _fit_page(self, view: View) -> None:
        """Page `view` again, for the cells that its own preedit leaves on the status row."""
        fit_page_to_bar(self._session, get_bar_width(view, self._screen.columns))
        self._view = self._session.view()
        self._view.notice = self._view.notice or view.notice

    def _encode_deletion(self, character_count: int) -> bytes:
        """Return the Backspace keys that delete text which is being reconverted."""
        for _ in range(character_count):
            self._command_line.apply_key("backspace")
        return b"\x7f" * character_count

    def _pass_secret_key(self, key: InputKey) -> bytes:
        """Return `key` unconverted, after any letters that were typed before the prompt came."""
        self._password_detector.record_secret_input()
        typed_ahead = self._session.flush(convert=False).commit
        self._session.take_lesson()  # discarded, so that it is never learned
        self._view = self._reset_context()
        return typed_ahead.encode() + key.data

    def _encode_commit(self, commit: str) -> bytes:
        """Encode `commit` without control characters, so that a phrase cannot act as Enter."""
        text = escape_controls(commit.replace("\n", " ").replace("\t", " "))
        update = self._session.take_lesson()
        self._password_detector.record_ordinary_input(text)
        self._command_line.append_text(text)
        if not self._program_modes.is_command_line:
            self._fence_tracker.append_text(text)
        # Checked before the text is sent, because the program may exit right after echoing it.
        if self._check_sensitive_file():
            self._echo_tracker.record_text(text)
        else:
            self._echo_tracker.record_commit(text, update)
        return text.encode()

    def _check_sensitive_file(self) -> bool:
        """Call `uses_sensitive_file` through a cache, because it scans the process table."""
        if self._has_sensitive_file is None:
            self._has_sensitive_file = self._uses_sensitive_file()
        return self._has_sensitive_file

    def _switch_program(self, program: ForegroundProgram) -> None:
        modes, session = self._program_modes, self._session
        if self._screen.expects_command_keys:
            self._command_line.clear()
        if mode := modes.switch_program(program, self._screen.expects_command_keys, session.mode):
            self._fence_tracker.clear()
            session.set_syntax("sh" if modes.is_command_line else "")
            self._reset_context()
            self._view = session.set_mode(mode)

    def _reset_context(self) -> View:
        """Drop the composition, and all context other than echoed commits and an open fence."""
        self._has_sensitive_file = None
        return self._session.reset(self._echo_tracker.echoed_text + self._fence_tracker.context)

    def _record_error(self, error: Exception) -> None:
        self.error_message = str(error) or type(error).__name__
