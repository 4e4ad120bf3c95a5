"""The editor's state and commands."""

import base64
import re
import time
from contextlib import suppress
from pathlib import Path

from prompt_toolkit import Application
from prompt_toolkit.buffer import Buffer
from prompt_toolkit.document import Document
from prompt_toolkit.input import Input
from prompt_toolkit.output import Output

from ime.composition.view import View
from ime.engine import Engine
from ime.errors import ImeError
from ime.frontends.editor.autosave import Autosaver
from ime.frontends.editor.common_affix import get_common_prefix_length
from ime.frontends.editor.edited_file import EditedFile
from ime.frontends.editor.help import build_help_text
from ime.frontends.editor.layout import EditorAction, EditorLayout
from ime.frontends.editor.recovery import AbandonedCopy, delete_recovery_file
from ime.frontends.editor.source_regions import compile_token_pattern, find_syntax_region
from ime.frontends.editor.status_line import build_status_line
from ime.frontends.editor.text_window import TextWindow
from ime.frontends.editor.undo import UndoBuffer
from ime.frontends.keys import ESCAPE_TIMEOUT_SECONDS, format_key_label
from ime.frontends.prompt import attach
from ime.frontends.screen_runs import RowCells
from ime.translation import translate

_SENSITIVE_FILE_MESSAGE = "Sensitive file: nothing is learned"


class Editor:
    """Edits `file`, or an unnamed buffer if it is None.

    The result of `application` is False if the user discarded unsaved text, and otherwise True.
    """

    def __init__(
        self, engine: Engine, file: EditedFile | None, key_input: Input, screen_output: Output
    ) -> None:
        self.file = file
        self.buffer = UndoBuffer(file.text if file else "")
        self._engine = engine
        self._message = ""  # shown in the status line until the next key
        self._search_text = ""
        self._token_pattern: re.Pattern[str] | None = None  # None unless the file is source code
        toggle_hint = f"{format_key_label(engine.config, 'toggle_mode')} 中/EN"
        self._key_hints = (
            *translate("F1 Help  ^D Done  ^S Save  ^Q Quit").split("  "),
            toggle_hint,
        )

        help_buffer = UndoBuffer(build_help_text(engine.config), read_only=True)
        self.layout = EditorLayout(
            TextWindow(self.buffer, self._get_view),
            TextWindow(help_buffer, self._get_view),
            self._render_status_line,
        )
        self.application: Application[bool] = Application(
            self.layout,
            full_screen=True,
            input=key_input,
            output=screen_output,
            include_default_pygments_style=False,
        )
        self.application.key_processor.before_key_press += self._clear_message
        self.application.key_processor.after_key_press += self._set_sequence_timeout
        self._attachment = attach(self.application, engine)
        self._attachment.shows_mode_notice = False
        self._attachment.get_syntax_region = self._get_syntax_region
        self._disable_learning_if_sensitive()
        self._report_syntax()

        self.autosaver = Autosaver(
            file,
            lambda: self.buffer.text if self.has_unsaved_changes else None,
            self.application.invalidate,
        )
        self.buffer.on_text_changed += lambda _: self.autosaver.schedule_update()

    @property
    def has_unsaved_changes(self) -> bool:
        return self.buffer.text != (self.file.text if self.file else "")

    # Exiting and saving

    def save_and_exit(self) -> None:
        if self.file and self.has_unsaved_changes:
            self.save_text(on_saved=self._exit_keeping_text)
        else:
            self._exit_keeping_text()

    def request_exit(self) -> None:
        """Exit, first asking what to do with any unsaved text."""
        if not self.has_unsaved_changes:
            return self._exit_keeping_text()
        self.layout.confirm_action(
            f"Save {self.file.path.name} before leaving?"
            if self.file
            else "Print the text before leaving?",
            on_yes=self.save_and_exit,
            on_no=lambda: self.application.exit(result=False),
        )

    def save_text(self, on_saved: EditorAction = lambda: None) -> None:
        file = self.file
        if file is None:
            return self.request_file_name(on_saved)
        with suppress(ImeError):  # the write will fail too, and report the cause
            if file.has_changed_on_disk():
                return self.layout.confirm_action(
                    f"{file.path.name} was changed by another program. Overwrite it?",
                    on_yes=lambda: self._write_file(file, on_saved),
                    on_no=self.request_file_name,
                )
        self._write_file(file, on_saved)

    def request_file_name(self, on_saved: EditorAction = lambda: None, reason: str = "") -> None:
        """Ask for a file name, after showing `reason`, and save under it."""
        self.layout.request_input(
            reason + translate("Save as: "), lambda name: self._save_as(name, on_saved)
        )

    def _save_as(self, name: str, on_saved: EditorAction) -> None:
        try:
            file = EditedFile(Path(name).expanduser())
        except (ImeError, RuntimeError, ValueError) as error:  # also ~unknown_user, or a NUL
            return self.request_file_name(on_saved, translate(str(error)) + ". ")
        if not file.exists:
            return self._write_file(file, on_saved)
        self.layout.confirm_action(
            f"{name} exists. Overwrite it?",
            on_yes=lambda: self._write_file(file, on_saved),
            on_no=self.layout.show_text,
        )

    def _write_file(self, file: EditedFile, on_saved: EditorAction) -> None:
        try:
            file.save_text(self.buffer.text)
        except ImeError as error:
            return self.request_file_name(on_saved, translate(f"Not saved: {error}") + ". ")
        self.file, self._message = file, "Saved"
        self.autosaver.reset_after_save(file)
        self._disable_learning_if_sensitive()
        self._report_syntax()
        on_saved()

    def _report_syntax(self) -> None:
        self._attachment.session.set_syntax(str(self.file.path.absolute()) if self.file else "")
        self._token_pattern = compile_token_pattern(self.file.path) if self.file else None

    def _get_syntax_region(self, buffer: Buffer) -> str:
        if self._token_pattern is None or buffer is not self.buffer:
            return "text"
        return find_syntax_region(self._token_pattern, buffer.text, buffer.cursor_position)

    def _exit_keeping_text(self) -> None:
        self.application.exit(result=True)

    def _disable_learning_if_sensitive(self) -> None:
        """Switch to incognito for the rest of the run, since the buffer keeps the secret text."""
        if self.file and self.file.is_sensitive and not self._engine.profile.incognito:
            self._engine.profile.incognito = True
            mode = self._attachment.session.mode
            self._attachment.session = self._engine.session()  # incognito is read at its creation
            self._attachment.session.set_mode(mode)
            self._message = ". ".join(
                filter(None, map(translate, (self._message, _SENSITIVE_FILE_MESSAGE)))
            )

    # Recovery

    def offer_recovery(self, copies: list[AbandonedCopy]) -> None:
        """Offer `copies` one at a time, from last to first, until one is restored."""
        if not copies:
            return
        *older_copies, copy = copies

        def discard_copy() -> None:
            delete_recovery_file(copy.path)
            self.offer_recovery(older_copies)

        date = time.strftime("%Y-%m-%d %H:%M", time.localtime(copy.modification_time))
        warning = ""
        with suppress(OSError):
            if self.file and self.file.path.stat().st_mtime > copy.modification_time:
                warning = " " + translate(f"{self.file.path.name} has changed since then.")
        # `n` keeps the copy, because it may be the first letter of pinyin that was typed ahead.
        self.layout.ask_question(
            translate(f"Restore unsaved text from {date}?")
            + warning
            + translate(" (y)es, (n)ot now, Delete discards it"),
            {
                "y": lambda: self._restore_copy(copy),
                "n": lambda: self.offer_recovery(older_copies),
                "delete": discard_copy,
            },
        )

    def _restore_copy(self, copy: AbandonedCopy) -> None:
        """Replace the text as one undoable edit, with the cursor at the first difference."""
        self.buffer.save_to_undo_stack()
        cursor_position = get_common_prefix_length(self.buffer.text, copy.text)
        self.buffer.document = Document(copy.text, cursor_position)
        self._message = "Restored, but not saved yet"
        if self.autosaver.update_now():
            delete_recovery_file(copy.path)

    # Selection and clipboard

    def copy_selection(self, cut: bool = False) -> None:
        """Copy to the editor's clipboard, and to the terminal's with OSC 52."""
        selection = self.buffer.cut_selection() if cut else self.buffer.copy_selection()
        if selection.text:
            self.application.clipboard.set_data(selection)
            encoded_text = base64.b64encode(selection.text.encode(errors="replace")).decode()
            self.application.output.write_raw(f"\x1b]52;c;{encoded_text}\a")
            self._message = "Cut" if cut else "Copied"

    def paste_clipboard(self) -> None:
        self.insert_text(self.application.clipboard.get_data().text)

    def insert_text(self, text: str) -> None:
        """Insert `text` at the cursor, replacing any selection."""
        if self.buffer.selection_state:
            self.buffer.cut_selection()
        self.buffer.insert_text(text)

    def select_range(self, start: int, stop: int) -> None:
        self.buffer.cursor_position = start
        self.buffer.start_selection()
        if self.buffer.selection_state:
            self.buffer.selection_state.enter_shift_mode()
        self.buffer.cursor_position = stop

    # Search

    def start_search(self) -> None:
        self.layout.request_input(translate("Find: "), self._select_next_match)

    def repeat_search(self) -> None:
        if self._search_text:
            self._select_next_match(self._search_text)
        else:
            self.start_search()

    def _select_next_match(self, search_text: str) -> None:
        """Search from the cursor, wrapping around at the end of the text."""
        self._search_text, text = search_text, self.buffer.text
        start = text.find(search_text, self.buffer.cursor_position)
        if start < 0 and (start := text.find(search_text)) < 0:
            self._message = f"Not found: {search_text}"
        else:
            self.select_range(start, start + len(search_text))

    # Drawing

    def _get_view(self, buffer: Buffer) -> View:
        return self._attachment.get_view(buffer)

    def _clear_message(self, _: object) -> None:
        self._message = ""

    def _set_sequence_timeout(self, _: object) -> None:
        """Limit the wait for the rest of a key sequence. Without one, no timer is needed.

        With the default timeout, a letter typed soon after Escape would be read as Alt+letter.
        """
        is_waiting = bool(self.application.key_processor.key_buffer)
        timeout = ESCAPE_TIMEOUT_SECONDS if is_waiting else None
        self.application.timeoutlen = timeout  # type: ignore[assignment]  # None is documented

    def _render_status_line(self) -> RowCells:
        message = self._message
        if not message and (autosave_error := self.autosaver.error_message):
            message = f"No recovery copy: {autosave_error}"
        return build_status_line(
            self.application.output.get_size().columns,
            self._attachment.get_effective_mode(self.buffer),
            self.file.path.name if self.file else None,
            self.has_unsaved_changes,
            message,
            (translate("Esc Close"),) if self.layout.is_help_visible else self._key_hints,
        )
