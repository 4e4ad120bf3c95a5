"""Starts the driver of an engine, and exchanges lines with it. README.md has the protocol."""

import json
import os
import resource
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import click

_CACHE_HOME = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
DEFAULT_BUILD_DIRECTORY = _CACHE_HOME / "ime-peers"  # as in build.sh
PEER_NAMES = ("libime", "rime", "libpinyin", "sunpinyin", "googlepinyin")


@dataclass(frozen=True)
class ImeVariant:
    settings: dict[str, object] = field(default_factory=dict)  # `Config` fields
    environment: dict[str, str] = field(default_factory=dict)
    uses_profile: bool = False  # whether it starts from a copy of `EngineLauncher.profile`


IME_VARIANTS = {
    "ime": ImeVariant(),
    "ime-profile": ImeVariant(uses_profile=True),
    "ime-trigram": ImeVariant({"reranker": "none"}),
    "ime-bert": ImeVariant({"reranker": "bert"}),
    "ime-exact": ImeVariant({"slips": False, "english": False}),
    "ime-avx2": ImeVariant(environment={"IME_INSTRUCTIONS": "avx2"}),
    "ime-plain": ImeVariant(environment={"IME_INSTRUCTIONS": "plain"}),
}


@dataclass(frozen=True)
class EngineLauncher:
    name: str  # in `PEER_NAMES` or `IME_VARIANTS`
    build_directory: Path = DEFAULT_BUILD_DIRECTORY
    python: str = sys.executable  # the interpreter whose installation of ime is measured
    settings: dict[str, object] = field(default_factory=dict)  # override those of the variant
    profile: Path | None = None  # the directory for a variant that has `uses_profile`

    def check_files(self) -> None:
        """Raise `ClickException` if the driver or the profile does not exist."""
        variant, program = IME_VARIANTS.get(self.name), self.build_directory / self.name
        if variant is None and not program.exists():
            raise click.ClickException(f"{program} does not exist: run build.sh first")
        if variant and variant.uses_profile and not (self.profile and self.profile.is_dir()):
            raise click.ClickException(f"{self.name} needs a directory for --profile")

    def time_convert_command(self, text: str) -> int:
        """Return the processor nanoseconds of `ime convert`, with `text` on standard input."""
        settings = IME_VARIANTS[self.name].settings | self.settings
        with self._create_profile() as profile:
            config_path = profile.with_name("config.toml")
            lines = [f"{name} = {json.dumps(value)}\n" for name, value in settings.items()]
            config_path.write_text("".join(lines), encoding="utf-8")
            start = resource.getrusage(resource.RUSAGE_CHILDREN)
            subprocess.run(
                [self.python, "-Pm", "ime", "convert", "--config", config_path],
                input=text.encode(),
                stdout=subprocess.DEVNULL,
                env=self._build_environment() | {"IME_PROFILE": str(profile)},
                check=True,
            )
            end = resource.getrusage(resource.RUSAGE_CHILDREN)
        return round(1e9 * (end.ru_utime + end.ru_stime - start.ru_utime - start.ru_stime))

    @contextmanager
    def start_driver(self) -> Iterator[Callable[..., str]]:
        """Start the engine on a temporary profile. Provide a function from fields to a response."""
        with (
            self._create_profile() as profile,
            subprocess.Popen(
                self.build_command(profile),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                encoding="utf-8",
                env=self._build_environment(),
            ) as process,
        ):

            def send_request(*fields: str) -> str:
                print(*fields, sep="\t", file=process.stdin, flush=True)
                if not (response := process.stdout.readline()):
                    raise click.ClickException(f"{self.name} exited on the request {fields}")
                return response.rstrip("\n")

            yield send_request

    def build_command(self, profile: Path | None = None) -> list[str]:
        """Return the driver's arguments. ime needs `profile`; a peer creates its own."""
        if variant := IME_VARIANTS.get(self.name):
            script = Path(__file__).with_name("drivers") / "ime_driver.py"
            settings = json.dumps(variant.settings | self.settings)
            return [self.python, str(script), settings, str(profile)]
        return [str(self.build_directory / self.name)]

    def _build_environment(self) -> dict[str, str]:
        environment = IME_VARIANTS.get(self.name, ImeVariant()).environment
        return os.environ | environment | {"PYTHONUTF8": "1"}

    @contextmanager
    def _create_profile(self) -> Iterator[Path]:
        with tempfile.TemporaryDirectory() as directory:
            profile = Path(directory, "profile")
            if self.profile and IME_VARIANTS.get(self.name, ImeVariant()).uses_profile:
                shutil.copytree(self.profile, profile)
            yield profile
