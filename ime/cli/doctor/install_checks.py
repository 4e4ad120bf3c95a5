"""Checks the Python package, its dependencies and the command on PATH."""

import platform
import re
import shlex
import shutil
import sys
import sysconfig
from collections.abc import Iterator
from importlib import import_module, metadata
from pathlib import Path

from ime.cli.doctor.finding import REINSTALL_FIX, Finding


def check_install() -> Iterator[Finding]:
    python = f"Python {platform.python_version()} at {sys.executable}"
    problems = [*_check_dependencies(), *_check_kernels(), *_check_command()]
    yield Finding("ok", f"ime {metadata.version('ime')}, on {python}")
    yield from problems


def _check_dependencies() -> Iterator[Finding]:
    for requirement in metadata.requires("ime") or ():
        if ";" in requirement:  # it belongs to an extra or to another platform
            continue
        name = re.split(r"[^\w.-]", requirement)[0]
        try:
            metadata.version(name)
        except metadata.PackageNotFoundError:
            command = shlex.join([sys.executable, "-m", "pip", "install", requirement])
            yield Finding("error", f"the package {name} is missing", f"run `{command}`")


def _check_kernels() -> Iterator[Finding]:
    try:
        import_module("ime.engine")
    except (ImportError, ValueError) as error:  # Cython raises ValueError for mismatched builds
        yield Finding("error", f"the engine cannot be imported: {error}", REINSTALL_FIX)


def _check_command() -> Iterator[Finding]:
    """Report if typing `ime` in a shell does not run this installation."""
    schemes = sysconfig.get_default_scheme(), sysconfig.get_preferred_scheme("user")
    scripts = [Path(sysconfig.get_path("scripts", scheme)) / "ime" for scheme in schemes]
    script = next(filter(Path.exists, scripts), None)
    if script is None:
        yield Finding("warning", "this installation has no `ime` command", REINSTALL_FIX)
        return
    fix = f"put {script.parent} at the start of PATH"
    if (found := shutil.which("ime")) is None:
        yield Finding("warning", "`ime` is not on PATH", fix)
    elif not script.samefile(found):
        yield Finding("warning", f"`ime` on PATH is another program, {found}", fix)
