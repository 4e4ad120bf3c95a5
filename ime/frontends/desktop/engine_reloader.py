"""Replaces the engine when the settings file changes."""

from collections.abc import Callable
from pathlib import Path

from ime.config import Config
from ime.engine import Engine
from ime.errors import ImeError


class EngineReloader:
    """`engine` is the current engine. One that has been replaced is closed."""

    def __init__(
        self,
        engine: Engine,
        config_path: Path,
        load_config: Callable[[], Config],
        create_engine: Callable[[Config], Engine],
    ) -> None:
        self.engine = engine
        self._config_path = config_path
        self._load_config = load_config
        self._create_engine = create_engine
        self._file_version: tuple[int, ...] | None = None  # None until the first check

    def reload_if_changed(self) -> bool:
        """Return whether `engine` was replaced. Invalid settings only produce a notice."""
        file_version = self._get_file_version()
        if file_version == self._file_version:
            return False
        self._file_version = file_version
        try:
            config = self._load_config()
            if config == self.engine.config:
                return False
            self.engine.profile.flush()  # so that the new engine has what was just learned
            engine = self._create_engine(config)
        except ImeError as error:
            self.engine.notices.post(str(error))
            return False
        self.engine.close()
        self.engine = engine
        return True

    def _get_file_version(self) -> tuple[int, ...]:
        try:
            status = self._config_path.stat()
        except OSError:
            return ()
        return status.st_ino, status.st_size, status.st_mtime_ns
