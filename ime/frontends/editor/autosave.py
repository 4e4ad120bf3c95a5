"""Keeps a recovery file up to date with the editor's unsaved text."""

import asyncio
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from ime.errors import ImeError
from ime.frontends.editor.edited_file import EditedFile
from ime.frontends.editor.recovery import (
    RecoveryFile,
    get_autosave_location,
    get_emergency_location,
)

AUTOSAVE_DELAY_SECONDS = 1.0  # from an edit to its copy, even while typing continues


class Autosaver:
    """Copies the unsaved text of `file`, or of an unnamed buffer, on a worker thread.

    `get_unsaved_text` returns the text, or None if all of it is saved. `on_error_change` is called
    on the worker thread when `error_message`, the cause of the latest failed write, changes.
    """

    def __init__(
        self,
        file: EditedFile | None,
        get_unsaved_text: Callable[[], str | None],
        on_error_change: Callable[[], None],
    ) -> None:
        self.error_message: str | None = None
        self._file = file
        self._get_unsaved_text = get_unsaved_text
        self._on_error_change = on_error_change
        self._recovery_file = RecoveryFile(get_autosave_location(file))
        self._executor = ThreadPoolExecutor(max_workers=1)  # one worker keeps the writes in order
        self._timer: asyncio.TimerHandle | None = None

    def schedule_update(self) -> None:
        """Call it on the event loop after each edit."""
        if self._timer is None:
            loop = asyncio.get_running_loop()
            self._timer = loop.call_later(AUTOSAVE_DELAY_SECONDS, self._start_update)

    def update_now(self) -> bool:
        """Write or delete the recovery file, and return whether that succeeded."""
        self._start_update().result()
        return self.error_message is None

    def reset_after_save(self, file: EditedFile) -> None:
        """Delete the recovery file. Later copies are those of `file`, which may have a new name."""
        self.delete_copy()
        self._file, self._recovery_file = file, RecoveryFile(get_autosave_location(file))

    def delete_copy(self) -> None:
        self._executor.submit(self._update_file, self._recovery_file, None).result()

    def write_emergency_copy(self, text: str) -> Path:
        """Store `text` before an abnormal exit and return its path, or raise `ImeError`."""
        with suppress(OSError):  # the autosave location may still be writable
            emergency_file = RecoveryFile(get_emergency_location(self._file))
            emergency_file.write_text(text)
            self.delete_copy()
            return emergency_file.path
        self._executor.submit(self._update_file, self._recovery_file, text).result()
        if self.error_message:
            path = self._recovery_file.path
            raise ImeError(f"cannot write the unsaved text to {path}: {self.error_message}")
        return self._recovery_file.path

    def _start_update(self) -> Future[None]:
        if self._timer:
            self._timer.cancel()
            self._timer = None
        text = self._get_unsaved_text()
        return self._executor.submit(self._update_file, self._recovery_file, text)

    def _update_file(self, recovery_file: RecoveryFile, text: str | None) -> None:
        error_message = None
        try:
            if text is None:
                recovery_file.delete()
            else:
                recovery_file.write_text(text)
        except OSError as error:
            error_message = error.strerror
        if error_message != self.error_message:
            self.error_message = error_message
            self._on_error_change()
