"""One user's profile, shared by all the sessions of an engine."""

import weakref
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from ime.decoder import Models
from ime.profile.learning.learner import Learner
from ime.profile.learning.overrides import create_character_bias_model
from ime.profile.learning.state import ProfileState
from ime_ext.adaptation.character_bias import CharacterBiasModel

if TYPE_CHECKING:
    from ime.profile.storage.sync_worker import ProfileSyncWorker


class Profile:
    """Loads the profile in `directory` and keeps it synchronised from a background thread.

    If `directory` is None, no file is read and nothing is learned; the text before the cursor is
    still used. With `incognito`, the profile is used but not changed. `notify` receives a one-line
    message, from any thread, when the profile cannot be read or saved. `sync_directory` is a shared
    directory through which the profile is merged with those of other machines.
    """

    def __init__(
        self,
        directory: str | Path | None,
        models: Models,
        incognito: bool = False,
        notify: Callable[[str], None] = lambda message: None,
        sync_directory: str | Path | None = None,
    ) -> None:
        self.directory = None if directory is None else Path(directory).expanduser().absolute()
        self.incognito = incognito  # for learners that are created from now on
        self.state = ProfileState()
        self.character_bias: CharacterBiasModel | None = None
        self._models = models
        self._worker: ProfileSyncWorker | None = None
        self._stop_worker: Callable[[], object] = lambda: None
        if self.directory is not None:
            from ime.profile.storage import sync_worker  # imports sqlite3

            self._worker = sync_worker.ProfileSyncWorker(
                self.directory,
                self.state,
                models,
                notify,
                is_read_only=incognito,
                sync_directory=Path(sync_directory).absolute() if sync_directory else None,
            )
            self.character_bias = create_character_bias_model(models.ngram, self.state.counts)
            self._stop_worker = weakref.finalize(self, self._worker.stop)  # also runs at exit

    def create_learner(self) -> Learner:
        return Learner(self.state, self._models, self.character_bias, self.incognito, owner=self)

    def flush(self) -> None:
        """Save all pending updates and deferred counts, and load those of other processes.

        Raises `ImeError` if the profile cannot be saved.
        """
        if self._worker:
            self._worker.flush()

    def close(self) -> None:
        """Save and stop the background thread. A failure is reported through `notify`."""
        self._stop_worker()
