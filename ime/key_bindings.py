"""Key names, and the action that each key is bound to.

Key names are those of prompt_toolkit. The defaults use only keys that a plain terminal can report.
"""

import re
from collections.abc import Mapping, Sequence

from ime.errors import ImeError

# {action: key names}. The action names are part of the settings file format.
DEFAULT_KEYS = {
    "toggle_mode": ("c-space", "c-^"),
    "toggle_punctuation": ("f7",),
    "toggle_script": ("f8",),
    "toggle_full_width": ("f9",),
    "pick": ("space",),
    "pick_second": (),
    "pick_third": (),
    "commit_keys": ("enter",),
    "commit_pinyin": ("c-y",),
    "cancel": ("escape", "c-g"),
    "next_candidate": ("down", "c-n", "tab"),
    "previous_candidate": ("up", "c-p", "s-tab"),
    "next_page": ("=", "pagedown"),
    "previous_page": ("-", "pageup"),
    "first_character": ("[",),
    "last_character": ("]",),
    "left": ("left", "c-b"),
    "right": ("right", "c-f"),
    "home": ("home", "c-a"),
    "end": ("end", "c-e"),
    "syllable_left": ("c-left", "s-left"),
    "syllable_right": ("c-right", "s-right"),
    "backspace": ("backspace",),
    "delete": ("delete", "c-d"),
    "delete_syllable": ("c-w",),
    "strokes": ("`",),
    "pin": ("c-t",),
    "add": ("c-o",),
    "forget": ("c-k", "c-delete"),
    "take_prediction": ("tab",),
    "reconvert": ("f6",),
}
# The actions that also apply between compositions, when other named keys go to the host.
IDLE_ACTIONS = (
    "toggle_mode",
    "toggle_punctuation",
    "toggle_script",
    "toggle_full_width",
    "reconvert",
)

# {alternative name: canonical name}. The canonical name of the space key is the character itself.
KEY_NAME_ALIASES = {
    "space": " ",
    "c-@": "c-space",
    "\x00": "c-space",
    **dict.fromkeys(("c-m", "c-j", "\r", "\n"), "enter"),
    **dict.fromkeys(("c-h", "\x08", "\x7f"), "backspace"),
    **dict.fromkeys(("c-i", "\t"), "tab"),
    **dict.fromkeys(("c-[", "\x1b"), "escape"),
}
# ASCII punctuation, the space and named keys. Letters and digits cannot be bound.
_BINDABLE_KEY_PATTERN = (
    r"[ -/:-@\[-`{-~]|enter|backspace|(s-)?(tab|escape)|(c-)?f([1-9]|1\d|2[0-4])"
    r"|c-([a-z\\\]^_]|space)|c-(s-)?\d"
    r"|(c-)?(s-)?(left|right|up|down|home|end|insert|delete|pageup|pagedown)"
)


def build_key_map(overrides: Mapping[str, Sequence[str]]) -> dict[str, str]:
    """Return {canonical key name: action} for the defaults combined with `overrides`.

    `overrides` is the `keys` setting, {action: key names}. An overridden action loses its default
    keys, and its new keys lose their default actions. `take_prediction` is validated but left out:
    see `get_prediction_keys`. Raises `ImeError` for an unknown action, key name or a conflict.
    """
    overridden: dict[str, str] = {}
    for action, names in overrides.items():
        if action not in DEFAULT_KEYS:
            raise ImeError(f"keys has no action {action!r}: choose from {', '.join(DEFAULT_KEYS)}")
        for name in names:
            key = _parse_key_name(action, name)
            if action != "take_prediction" and overridden.setdefault(key, action) != action:
                raise ImeError(f"the key {name!r} is bound to both {overridden[key]} and {action}")
    defaults = {
        KEY_NAME_ALIASES.get(name, name): action
        for action, names in DEFAULT_KEYS.items()
        for name in names
        if action not in overrides and action != "take_prediction"
    }
    return defaults | overridden


def get_prediction_keys(overrides: Mapping[str, Sequence[str]]) -> frozenset[str]:
    """Return the keys of `take_prediction`.

    They apply only while predictions are shown, so each may also have another action.
    """
    names = overrides.get("take_prediction", DEFAULT_KEYS["take_prediction"])
    return frozenset(KEY_NAME_ALIASES.get(name, name) for name in names)


def _parse_key_name(action: str, name: str) -> str:
    """Return the canonical form of `name`. `action` is used in the error message."""
    key = KEY_NAME_ALIASES.get(name, name)
    if not re.fullmatch(_BINDABLE_KEY_PATTERN, key):
        raise ImeError(
            f"keys.{action} cannot be {name!r}: give punctuation such as ',' or a key name such as"
            " space, enter, tab, s-tab, escape, backspace, left, c-left, pageup, f2 or c-t"
        )
    return key
