"""The result of one check of `ime doctor`."""

from dataclasses import dataclass
from typing import Literal

REINSTALL_FIX = "run `pip install --force-reinstall .` in the project's directory"


@dataclass(frozen=True)
class Finding:
    """The field names are keys of `ime doctor --json`."""

    status: Literal["ok", "warning", "error"]  # an error stops a feature that the user has set up
    message: str
    fix: str = ""  # what the user should do; with "ok", an optional step
