"""Translates the X11 keysyms and modifier masks, which IBus and fcitx5 both use, to key names."""

SHIFT_MASK = 1 << 0
CAPS_LOCK_MASK = 1 << 1
CONTROL_MASK = 1 << 2
# Alt, Mod4, and the virtual Super, Hyper and Meta. No key name can have these modifiers.
SHORTCUT_MASK = 1 << 3 | 1 << 6 | 1 << 26 | 1 << 27 | 1 << 28
SHIFT_KEYSYMS = (0xFFE1, 0xFFE2)

_UNICODE_KEYSYM_OFFSET = 0x0100_0000
_KEYPAD_KEYSYM_OFFSET = 0xFF80  # from an ASCII character to the keypad key that types it
_KEYPAD_CHARACTERS = "*+,-./0123456789="
_NAVIGATION_KEYS = ("home", "left", "up", "right", "down", "pageup", "pagedown", "end")
_NAMES_BY_KEYSYM = {
    0xFF08: "backspace",
    0xFF1B: "escape",
    **dict.fromkeys((0xFF09, 0xFE20), "tab"),  # the second is Tab with Shift
    **dict.fromkeys((0xFF0D, 0xFF8D), "enter"),
    **dict.fromkeys((0xFF63, 0xFF9E), "insert"),
    **dict.fromkeys((0xFFFF, 0xFF9F), "delete"),
    **dict(enumerate(_NAVIGATION_KEYS, 0xFF50)),
    **dict(enumerate(_NAVIGATION_KEYS, 0xFF95)),  # on the keypad
    **{0xFFBD + number: f"f{number}" for number in range(1, 25)},
}
_IGNORES_SHIFT = ("backspace", "escape")


def is_modifier_keysym(keysym: int) -> bool:
    """Return whether `keysym` is Shift, Ctrl, Alt, Super, a lock key, or a level or group shift."""
    return 0xFFE1 <= keysym <= 0xFFEE or 0xFE01 <= keysym <= 0xFE13 or keysym in (0xFF7E, 0xFF7F)


def get_key_name(keysym: int, modifiers: int) -> str | None:
    """Return the character or prompt_toolkit name of a key press, or None if it has neither."""
    if modifiers & SHORTCUT_MASK:
        return None
    prefix = "c-" if modifiers & CONTROL_MASK else ""
    if name := _NAMES_BY_KEYSYM.get(keysym):
        has_shift = modifiers & SHIFT_MASK and name not in _IGNORES_SHIFT
        return prefix + ("s-" if has_shift else "") + name
    character = _get_character(keysym)
    if character is None or not prefix:
        return character
    if character.isalpha() and modifiers & SHIFT_MASK:
        return None
    return prefix + ("space" if character == " " else character.lower())


def _get_character(keysym: int) -> str | None:
    if 0x20 <= keysym <= 0x7E or 0xA0 <= keysym <= 0xFF:
        return chr(keysym)
    if 0 < (code := keysym - _KEYPAD_KEYSYM_OFFSET) < 0x7F and chr(code) in _KEYPAD_CHARACTERS:
        return chr(code)
    if 0x100 <= (code := keysym - _UNICODE_KEYSYM_OFFSET) <= 0x10FFFF and chr(code).isprintable():
        return chr(code)
    return None
