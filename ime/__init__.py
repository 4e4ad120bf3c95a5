"""A pinyin input method for terminals and editors."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ime.errors import ImeError

if TYPE_CHECKING:
    from ime.composition.view import View
    from ime.config import Config
    from ime.decoder import Candidate
    from ime.engine import Engine
    from ime.frontends.prompt import attach
    from ime.session import Session

__all__ = ["Candidate", "Config", "Engine", "ImeError", "Session", "View", "attach"]

# Each name is imported on first use, so that trainers and `ime --help` do not load the engine.
_MODULES_BY_NAME = {
    "Candidate": "ime.decoder",
    "Config": "ime.config",
    "Engine": "ime.engine",
    "Session": "ime.session",
    "View": "ime.composition.view",
    "attach": "ime.frontends.prompt",
    "load_ipython_extension": "ime.cli.ipython",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES_BY_NAME:
        raise AttributeError(f"module 'ime' has no attribute {name!r}")
    return getattr(import_module(_MODULES_BY_NAME[name]), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
