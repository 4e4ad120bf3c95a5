"""Runs the editor on a terminal, and preserves its unsaved text if it ends abnormally."""

import asyncio
import os
import signal
import sys
from contextlib import suppress

from prompt_toolkit.input import create_input
from prompt_toolkit.key_binding import KeyBindings, merge_key_bindings
from prompt_toolkit.output import create_output

from ime.engine import Engine
from ime.errors import ImeError
from ime.files.text import write_stdout
from ime.frontends.editor.bindings import build_editor_bindings
from ime.frontends.editor.edited_file import EditedFile, add_final_newline
from ime.frontends.editor.editor import Editor
from ime.frontends.editor.recovery import find_abandoned_copies
from ime.frontends.editor.wrapping import format_for_display
from ime.frontends.interpreter import tune_for_key_latency
from ime.frontends.tty import TerminalDescriptors


def run_editor(engine: Engine, file: EditedFile | None, terminal: TerminalDescriptors) -> bool:
    """Edit `file`, or if it is None print the text at the end.

    Returns False if the user discarded the text. After a signal or an exception, raises an
    `ImeError` that names the copy of the unsaved text.
    """
    input_stream = os.fdopen(terminal.input_fd, encoding="utf-8", closefd=False)
    output_stream = os.fdopen(terminal.output_fd, "w", encoding="utf-8", closefd=False)
    editor = Editor(engine, file, create_input(input_stream), create_output(output_stream))
    application = editor.application
    application.key_bindings = merge_key_bindings(
        [build_editor_bindings(editor), application.key_bindings or KeyBindings()]
    )

    def abort_application(error: BaseException) -> None:
        if application.is_running and not application.is_done:
            application.exit(exception=error)

    def finish_startup() -> None:
        loop = asyncio.get_running_loop()
        loop.set_exception_handler(
            lambda _, context: abort_application(context.get("exception") or EOFError())
        )
        for signal_number in (signal.SIGHUP, signal.SIGTERM, signal.SIGQUIT):
            loop.add_signal_handler(signal_number, abort_application, EOFError())
        # prompt_toolkit can install this handler itself, but it imports ctypes to do so.
        loop.add_signal_handler(signal.SIGINT, application.key_processor.send_sigint)
        editor.offer_recovery(find_abandoned_copies(file))
        tune_for_key_latency()

    try:
        is_text_kept = application.run(
            pre_run=finish_startup, set_exception_handler=False, handle_sigint=False
        )
        if is_text_kept and file is None:
            _print_text(add_final_newline(editor.buffer.text))
    except Exception as error:
        signal.signal(signal.SIGHUP, signal.SIG_IGN)  # a closing terminal may send several
        with suppress(OSError):
            output_stream.close()
        message = "the editor was stopped" + (f" ({error})" if str(error) else "")
        if editor.has_unsaved_changes:
            path = editor.autosaver.write_emergency_copy(editor.buffer.text)
            message += f": the unsaved text is in {path}"
        else:
            editor.autosaver.delete_copy()
        raise ImeError(message) from error
    editor.autosaver.delete_copy()
    return is_text_kept


def _print_text(text: str) -> None:
    """Write `text` to stdout, with control characters escaped if that is a terminal."""
    if sys.stdout.isatty():
        text = "\n".join(map(format_for_display, text.split("\n")))
    write_stdout(text)
