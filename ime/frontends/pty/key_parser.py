"""Splits terminal input into keys, independently of the boundaries between reads.

The sequences are those of xterm's "Control Sequences" and of kitty's keyboard protocol.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from ime.frontends.keys import ESCAPE_TIMEOUT_SECONDS

_ESC = b"\x1b"
_PASTE_START, _PASTE_END = b"\x1b[200~", b"\x1b[201~"
_SEQUENCE_TIMEOUT_SECONDS = 1.0  # for buffered bytes that cannot be a complete key
_MAX_INCOMPLETE_BYTES = 1 << 20

_CHARACTER = rb"(?:[\xc2-\xdf][\x80-\xbf]|[\xe0-\xef][\x80-\xbf]{2}|[\xf0-\xf4][\x80-\xbf]{3}|.)"
# The start of an OSC, DCS or APC reply. Alt+], Alt+P and Alt+_ are rarely followed by these bytes.
_REPLY_START = rb"(?:\]\d|P[\d>!]|_G)"
_INCOMPLETE_TOKEN = re.compile(
    rb"\x1b(?:[O\]P_]?|\[(?:M.{0,2}|\[|(?!\d\$)[0-?]*[ -/]*)|%b[^\a\x1b]*\x1b?)"
    rb"|[\xc2-\xdf]|[\xe0-\xef][\x80-\xbf]?|[\xf0-\xf4][\x80-\xbf]{0,2}" % _REPLY_START,
    re.DOTALL,
)
_TOKEN = re.compile(
    rb"(?P<report>\x1b\[M...|\x1b%b[^\a\x1b]*(?:\a|\x1b\\))"  # an X10 mouse event, or a reply
    rb"|\x1b(?:\[\[(?P<console_final>[A-E])|\[\d\$"  # Linux's F1 to F5; rxvt's shifted keys
    rb"|\[(?P<parameters>[0-?]*[ -/]*)(?P<csi_final>[@-~])|O(?P<ss3_final>[@-~]))"
    rb"|\x1b(?P<alt>(?!\x1b)%b)|%b" % (_REPLY_START, _CHARACTER, _CHARACTER),
    re.DOTALL,
)

_NAME_BY_CONTROL_CODE = {
    0: "c-space",
    8: "backspace",
    9: "tab",
    10: "enter",
    13: "enter",
    27: "escape",
    127: "backspace",
}
_NAME_BY_FINAL_BYTE = {"A": "up", "B": "down", "C": "right", "D": "left", "H": "home", "F": "end"}
_NAME_BY_FINAL_BYTE |= {"P": "f1", "Q": "f2", "R": "f3", "S": "f4", "Z": "s-tab"}
# Keys that are sent as `CSI number ~`.
_NAME_BY_TILDE_CODE = dict(
    enumerate(("home", "insert", "delete", "end", "pageup", "pagedown", "home", "end"), 1)
)
_NAME_BY_TILDE_CODE |= {
    code: f"f{number}"
    for number, code in enumerate((11, 12, 13, 14, 15, 17, 18, 19, 20, 21, 23, 24), 1)
}
# In application mode, the keypad sends `SS3 final_byte`.
_KEYPAD_NAME_BY_FINAL_BYTE = dict(zip("jklmnopqrstuvwxyX", "*+,-./0123456789=", strict=True))
_NAME_BY_SS3_FINAL_BYTE = _NAME_BY_FINAL_BYTE | _KEYPAD_NAME_BY_FINAL_BYTE | {"M": "enter"}
_KEYPAD_NAVIGATION_NAMES = ("left", "right", "up", "down", "pageup", "pagedown", "home", "end")
_KEYPAD_NAME_BY_KITTY_CODE = dict(
    enumerate(
        (*"0123456789./*-+", "enter", "=", ",", *_KEYPAD_NAVIGATION_NAMES, "insert", "delete"),
        57399,
    )
)
_MODIFY_OTHER_KEYS_CODE = 27  # xterm's `CSI 27 ; modifiers ; code ~`, which Vim enables

_SHIFT_BIT, _CONTROL_BIT, _LOCK_BITS = 1, 4, 64 | 128  # the locks are Caps Lock and Num Lock
_KITTY_RELEASE_EVENT = 3
_KITTY_MODIFIER_KEY_CODES = range(57441, 57455)


class InputKey(NamedTuple):
    """One token of terminal input, and the bytes that encoded it.

    `name` is a character, a key name that `Session.press` accepts, or one of:

    - `report`: a reply to a query, a mouse event or a key release.
    - `alt`: ESC followed by a character.
    - `other`: a key that has no name.
    - `paste`: pasted text.
    - `paste-marker`: the start or the end of a bracketed paste.
    - `late-paste-marker`: a paste start whose ESC had already timed out as the Escape key.
    """

    name: str
    data: bytes


class KeyParser:
    """An incremental parser. Call `feed` with each read, and `flush` when `timeout` expires."""

    def __init__(self) -> None:
        self._buffer = b""
        self._is_in_paste = False
        self._has_flushed_escape = False  # whether the latest key was an ESC that timed out

    @property
    def timeout(self) -> float | None:
        """The seconds without input after which to call `flush`, or None if it is not needed."""
        if not self._buffer or self._is_in_paste:
            return None
        may_be_complete = (
            len(self._buffer) <= 2 and self._buffer[:1] == _ESC and self._buffer != b"\x1b["
        )
        return ESCAPE_TIMEOUT_SECONDS if may_be_complete else _SEQUENCE_TIMEOUT_SECONDS

    def feed(self, data: bytes) -> list[InputKey]:
        """Return the keys that `data` completes, and buffer an incomplete one."""
        return list(self._parse_keys(self._buffer + data, expects_more=True))

    def flush(self) -> list[InputKey]:
        """Parse the buffered bytes as complete input."""
        is_lone_escape = self._buffer == _ESC
        keys = list(self._parse_keys(self._buffer, expects_more=False))
        self._has_flushed_escape = is_lone_escape
        return keys

    def _parse_keys(self, data: bytes, expects_more: bool) -> Iterator[InputKey]:
        offset = 0
        if self._has_flushed_escape and data.startswith(_PASTE_START[1:]):
            self._is_in_paste, offset = True, len(_PASTE_START) - 1
            yield InputKey("late-paste-marker", _PASTE_START)
        elif self._has_flushed_escape and expects_more and _PASTE_START.startswith(_ESC + data):
            self._buffer = data
            return
        self._has_flushed_escape = False
        while offset < len(data):
            if self._is_in_paste:
                end = _find_paste_end(data, offset)
                if end > offset:
                    yield InputKey("paste", data[offset:end])
                offset = end
                if not data.startswith(_PASTE_END, offset):
                    break
            can_buffer = expects_more and len(data) - offset < _MAX_INCOMPLETE_BYTES
            if can_buffer and _INCOMPLETE_TOKEN.fullmatch(data, offset):
                break
            token = _TOKEN.match(data, offset)
            assert token  # the last alternative matches any byte
            offset = token.end()
            if token[0] in (_PASTE_START, _PASTE_END):
                self._is_in_paste = token[0] == _PASTE_START
                yield InputKey("paste-marker", token[0])
            else:
                yield InputKey(_get_token_name(token), token[0])
        self._buffer = data[offset:]


def parse_character_key(data: bytes) -> InputKey:
    """Return the key for the UTF-8 bytes of one character, which may be a control character."""
    character = data.decode(errors="ignore")
    return InputKey(_get_code_point_name(ord(character)) if len(character) == 1 else "other", data)


def _find_paste_end(data: bytes, start: int) -> int:
    """Return the offset of a complete or partial end marker after `start`, or else `len(data)`."""
    if (end := data.find(_PASTE_END, start)) >= 0:
        return end
    end = data.rfind(_ESC, start)
    return end if end >= 0 and _PASTE_END.startswith(data[end:]) else len(data)


def _get_token_name(token: re.Match[bytes]) -> str:
    if token["report"] or token["alt"]:
        return "report" if token["report"] else "alt"
    if token["ss3_final"]:
        return _NAME_BY_SS3_FINAL_BYTE.get(token["ss3_final"].decode(), "other")
    if token["console_final"]:
        return f"f{b'ABCDE'.index(token['console_final']) + 1}"
    if token["csi_final"]:
        return _get_csi_name(token["parameters"].decode(), token["csi_final"].decode())
    return parse_character_key(token[0]).name


def _get_code_point_name(code_point: int) -> str:
    if name := _NAME_BY_CONTROL_CODE.get(code_point):
        return name
    return f"c-{chr(code_point + 64).lower()}" if code_point < 32 else chr(code_point)


def _get_csi_name(parameters: str, final_byte: str) -> str:
    """Name `CSI key_code:shifted_code ; modifiers:event_type ; code_point final_byte`.

    Every parameter is optional, and an omitted one is read as 0.
    """
    is_key = final_byte in (*_NAME_BY_FINAL_BYTE, "~", "u")
    if not is_key or not re.fullmatch(r"[\d;:]{0,40}", parameters):
        return "report"
    (key_code, shifted_code, *_), (modifier_field, event_type, *_), (code_point, *_), *_ = (
        [int(number or 0) for number in f"{field}:".split(":")]
        for field in f"{parameters};;".split(";")
    )
    modifiers = max(modifier_field - 1, 0) & ~_LOCK_BITS
    is_position_report = final_byte == "R" and parameters
    is_modifier_key = key_code in _KITTY_MODIFIER_KEY_CODES
    if is_position_report or is_modifier_key or event_type == _KITTY_RELEASE_EVENT:
        return "report"
    if modifiers & ~(_SHIFT_BIT | _CONTROL_BIT):
        return "other"
    if final_byte == "u" and key_code in _KEYPAD_NAME_BY_KITTY_CODE:
        return "other" if modifiers else _KEYPAD_NAME_BY_KITTY_CODE[key_code]
    if final_byte == "u":
        has_shifted_code = modifiers & _SHIFT_BIT and shifted_code
        return _get_modified_key_name(shifted_code if has_shifted_code else key_code, modifiers)
    if final_byte != "~":
        name = _NAME_BY_FINAL_BYTE[final_byte]
    elif key_code == _MODIFY_OTHER_KEYS_CODE:
        return _get_modified_key_name(code_point, modifiers)
    else:
        name = _NAME_BY_TILDE_CODE.get(key_code, "other")
    control_prefix = "c-" if modifiers & _CONTROL_BIT else ""
    return control_prefix + ("s-" if modifiers & _SHIFT_BIT else "") + name


def _get_modified_key_name(code_point: int, modifiers: int) -> str:
    if not 0 < code_point < 128:
        return "other"
    character = chr(code_point)
    if modifiers & _CONTROL_BIT:
        has_control_code = character == " " or "@" <= character <= "z"
        return _get_code_point_name(code_point & 31) if has_control_code else "other"
    if modifiers & _SHIFT_BIT and character == "\t":
        return "s-tab"
    return _get_code_point_name(ord(character.upper()) if modifiers & _SHIFT_BIT else code_point)
