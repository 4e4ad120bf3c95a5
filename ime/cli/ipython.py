"""`%load_ext ime`: Chinese input at IPython's prompt, with the user's settings and profile."""

import atexit
import os
from typing import Any

from ime.cli.common.options import load_config
from ime.engine import Engine
from ime.errors import ImeError
from ime.frontends.keys import format_key_label
from ime.frontends.prompt import attach
from ime.profile.location import resolve_profile_directory


def load_ipython_extension(shell: Any) -> None:
    """Attach the input method to `shell`, in English mode because most input there is code."""
    if getattr(shell, "pt_app", None) is None:
        raise ImeError("ime needs IPython's terminal prompt, which this IPython does not use")
    if not hasattr(shell, "ime"):  # %reload_ext must not attach a second time
        config = load_config(os.environ.get("IME_CONFIG") or None)
        engine = Engine(
            profile=resolve_profile_directory(os.environ.get("IME_PROFILE")),
            config=config,
            interactive=True,
        )
        atexit.register(engine.close)
        shell.ime = attach(shell.pt_app, engine, mode="english", syntax="python")
        toggle_label = format_key_label(engine.config, "toggle_mode")
        print(f"{toggle_label} switches between Chinese and English.")
