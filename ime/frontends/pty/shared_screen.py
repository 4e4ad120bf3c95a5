"""Shares the terminal between the child process and the status row at the bottom.

The child is given a window that is one row shorter, and a scrolling region keeps its output there.
That output is not emulated. Only the escape sequences that could reach the status row, or that
drawing the row would disturb, are parsed. Text without escape sequences costs one search for ESC.

Sequence names such as DECSC are those of xterm's "Control Sequences".
"""

import re
import time
from collections import deque
from dataclasses import dataclass, field

from ime.frontends.pty.keyboard_modes import KittyKeyboardStack

_TRACKED_SEQUENCE = re.compile(
    rb"\x1b(?!\[[0-9;]*+m)"  # reject SGR (colours) first: it is most of the escapes in bulk output
    rb"(?:([78c=>])"  # DECSC, DECRC, RIS, DECKPAM, DECKPNM
    rb"|\[([?!]?)([\d;]{0,64})([HfdrJhlsunp])"  # CSI: prefix, parameters, final byte
    rb"|\[>4;?(\d?)m"  # the level of modifyOtherKeys
    rb"|\[([<=>])(\d{0,8})(?:;\d)?u)"  # kitty's keyboard protocol: operator, value
)
_INCOMPLETE_SEQUENCE = re.compile(rb"\x1b(?:\[[0-?]{0,256})?[ -/]{0,8}")
_INCOMPLETE_UTF8 = re.compile(
    rb"(?:[\xc2-\xdf]|[\xe0-\xef][\x80-\xbf]?|[\xf0-\xf4][\x80-\xbf]{0,2})\Z"
)
_POSITION_REPORT = re.compile(rb"\x1b\[(\d+;\d+)R")
_SIZE_REPORT = re.compile(rb"(\x1b\[4?8;)\d+(;[\d;]+t)")
# `less` ends a page with a colon, or with "(END)" or the file name in reverse video.
_PAGER_PROMPT = re.compile(rb"(?:(?:\A|[\r\n\b]):|\x1b\[7m[^\x1b]*\x1b\[(?:27)?m)\x1b\[K\Z")
_MAX_PAGER_PROMPT_BYTES = 300

_SAVE_CURSOR, _RESTORE_CURSOR, _QUERY_POSITION = b"\x1b7", b"\x1b8", b"\x1b[6n"
_RESET_REGION, _RESET_ATTRIBUTES = b"\x1b[r", b"\x1b[m"
_ENABLE_BRACKETED_PASTE, _DISABLE_BRACKETED_PASTE = b"\x1b[?2004h", b"\x1b[?2004l"

# DEC private modes.
_APPLICATION_CURSOR_MODE, _COLUMN_MODE, _CURSOR_VISIBLE_MODE, _BRACKETED_PASTE_MODE = 1, 3, 25, 2004
_ALTERNATE_SCREEN_MODES = {47, 1047, 1049}
_MOUSE_MODES = {9, 1000, 1002, 1003, 1006, 1015, 1016}
_FOCUS_REPORT_MODE, _SYNCHRONIZED_OUTPUT_MODE, _RESIZE_REPORT_MODE = 1004, 2026, 2048
_COLOR_SCHEME_REPORT_MODE = 2031
_MODES_TO_RESET_AT_EXIT = {
    _COLOR_SCHEME_REPORT_MODE,
    _APPLICATION_CURSOR_MODE,
    _FOCUS_REPORT_MODE,
    _SYNCHRONIZED_OUTPUT_MODE,
    _RESIZE_REPORT_MODE,
    *_MOUSE_MODES,
    *_ALTERNATE_SCREEN_MODES,
}

# A control string (a window title, an image) counts as ended after this long without output.
_CONTROL_STRING_TIMEOUT_SECONDS = 1.0
_POSITION_REPORT_TIMEOUT_SECONDS = 0.3
_MIN_ROWS_FOR_STATUS_ROW = 3


@dataclass
class _SavedCursor:
    """A cursor position that the child saved with DECSC.

    A terminal stores one saved cursor per screen, and drawing the status row overwrites it. So the
    terminal is queried for the position, and the child's DECRC is replaced with a move to it.
    """

    position: bytes | None = None  # "row;column", once the terminal has reported it
    is_overwritten: bool = False
    save_time: float = field(default_factory=time.monotonic)


class SharedScreen:
    """Tracks the child's terminal modes and keeps its output out of the status row.

    It does no I/O: the caller writes the returned bytes to the terminal, in the order of the calls.
    `rows` and `columns` are the size of the child's window.
    """

    def __init__(self, rows: int, columns: int) -> None:
        self.needs_redraw = True  # whether the status row on the terminal is out of date
        self._child_modes = {_CURSOR_VISIBLE_MODE}
        self._uses_modify_other_keys = self._uses_application_keypad = False
        # Keyed by `is_alternate_screen`.
        self._kitty_stacks = {False: KittyKeyboardStack(), True: KittyKeyboardStack()}
        self._is_pager_active = False
        self._saved_cursors: dict[bool, _SavedCursor] = {}  # keyed by `is_alternate_screen`
        # Unanswered position queries, oldest first. None stands for a query by the child.
        self._position_queries: deque[_SavedCursor | None] = deque(maxlen=256)
        self._incomplete_output = b""
        self._control_string_type = b""  # the byte after ESC, while a control string is open
        self._control_string_time = 0.0
        self._last_save_offset = -1  # of the last DECSC in the output being filtered
        self._status_row = ""
        self._was_resized_on_alternate_screen = False
        self._set_size(rows, columns)

    @property
    def is_alternate_screen(self) -> bool:
        return not self._child_modes.isdisjoint(_ALTERNATE_SCREEN_MODES)

    @property
    def expects_command_keys(self) -> bool:
        """Whether letters are probably commands, as in a full-screen program or a pager."""
        return self.is_alternate_screen or self._is_pager_active

    @property
    def child_uses_bracketed_paste(self) -> bool:
        return _BRACKETED_PASTE_MODE in self._child_modes

    @property
    def is_awaiting_report(self) -> bool:
        """Whether a position query that this class added is neither answered nor timed out."""
        cursor = next(filter(None, reversed(self._position_queries)), None)
        if cursor is None:
            return False
        return time.monotonic() - cursor.save_time < _POSITION_REPORT_TIMEOUT_SECONDS

    def reserve_status_row(self, rows: int, columns: int) -> bytes:
        """Set up a terminal of the given size, at the start and after each resize.

        Bracketed paste stays enabled whatever the child requests, so that no paste is converted.
        """
        self._set_size(rows, columns)
        self._was_resized_on_alternate_screen = self.is_alternate_screen
        return self._vacate_last_row() + _ENABLE_BRACKETED_PASTE

    def release_status_row(self) -> bytes:
        """Undo `reserve_status_row`."""
        cleanup = self._preserve_cursor(_RESET_REGION + self._clear_status_row())
        return cleanup + _DISABLE_BRACKETED_PASTE

    def reset_child_modes(self) -> bytes:
        """Reset the modes that a child that has exited left enabled."""
        sequences = [b"\x1b\\"] if self._control_string_type else []
        if self.is_alternate_screen:
            sequences.append(self._kitty_stacks[True].build_reset_sequence())
        sequences += [
            b"\x1b[?%dl" % mode for mode in sorted(self._child_modes & _MODES_TO_RESET_AT_EXIT)
        ]
        sequences += [b"\x1b[?25h"] if _CURSOR_VISIBLE_MODE not in self._child_modes else []
        sequences += [b"\x1b[>4m"] if self._uses_modify_other_keys else []
        sequences += [b"\x1b>"] if self._uses_application_keypad else []
        sequences.append(self._kitty_stacks[False].build_reset_sequence())
        return self.filter_output(b"".join(sequences)) + _RESET_ATTRIBUTES

    def draw_status_row(self, text: str) -> bytes:
        """Return the bytes that draw `text`, or none if it is already displayed.

        Drawing is postponed inside a control string, and an unchanged row also waits for a pending
        position report. `needs_redraw` then stays true, and the caller should call again later.
        """
        has_changed, self._status_row = text != self._status_row, text
        self.needs_redraw |= has_changed
        is_in_control_string = (
            self._control_string_type
            and time.monotonic() - self._control_string_time < _CONTROL_STRING_TIMEOUT_SECONDS
        )
        if not self.needs_redraw or is_in_control_string:
            return b""
        if self.is_awaiting_report and not has_changed:
            return b""
        self.needs_redraw = False
        if not self._has_status_row:
            return b""
        return self._preserve_cursor(self._clear_status_row() + text.encode())

    def filter_output(self, output: bytes) -> bytes:
        """Rewrite the child's `output` for the terminal.

        An incomplete escape sequence or UTF-8 character at the end is buffered until the next call,
        so the status row can be drawn after any result.
        """
        output = self._incomplete_output + output
        end, escape_offset = len(output), output.rfind(b"\x1b")
        if escape_offset >= 0 and _INCOMPLETE_SEQUENCE.fullmatch(output, escape_offset):
            end, escape_offset = escape_offset, output.rfind(b"\x1b", 0, escape_offset)
        elif incomplete_character := _INCOMPLETE_UTF8.search(output, max(end - 3, 0)):
            end = incomplete_character.start()
        output, self._incomplete_output = output[:end], output[end:]
        if escape_offset >= 0 or self._control_string_type:
            self._track_control_string(output, escape_offset)
        if escape_offset < 0:
            return output
        self._last_save_offset = max(output.rfind(_SAVE_CURSOR), output.rfind(b"\x1b[s"))
        output = _TRACKED_SEQUENCE.sub(self._rewrite_sequence, output)
        # Git's pager stays on the main screen. Unlike a line editor, it has no bracketed paste.
        self._is_pager_active = _APPLICATION_CURSOR_MODE in self._child_modes and (
            self._is_pager_active
            or (
                not self.child_uses_bracketed_paste
                and bool(_PAGER_PROMPT.search(output[-_MAX_PAGER_PROMPT_BYTES:]))
            )
        )
        return output

    def filter_report(self, report: bytes) -> bytes:
        """Rewrite a `report` of the terminal for the child.

        Answers to this class's position queries are consumed, and sizes exclude the status row.
        """
        position = _POSITION_REPORT.fullmatch(report)
        if position and self._position_queries and (cursor := self._position_queries.popleft()):
            cursor.position = position[1]
            return b""
        size = _SIZE_REPORT.fullmatch(report)
        return b"%b%d%b" % (size[1], self.rows, size[2]) if size else report

    # The child's escape sequences

    def _track_control_string(self, output: bytes, last_escape_offset: int) -> None:
        """Record whether `output` ends inside an OSC, DCS, APC, PM or SOS string."""
        if last_escape_offset >= 0:
            introducer = output[last_escape_offset + 1 : last_escape_offset + 2]
            self._control_string_type = introducer if introducer in b"]P_^X" else b""
        is_osc = self._control_string_type == b"]"  # the only type that BEL terminates
        if is_osc and output.find(b"\a", max(last_escape_offset, 0)) >= 0:
            self._control_string_type = b""
        self._control_string_time = time.monotonic()

    def _rewrite_sequence(self, match: re.Match[bytes]) -> bytes:
        sequence = match[0]
        escape_final, prefix, parameters, csi_final, key_level, *kitty_request = match.groups(b"")
        command = escape_final or prefix + csi_final
        values = [int(parameter or 0) for parameter in parameters.split(b";")]
        if command in (b"H", b"f", b"d") and values[0] > self.rows:  # a move below the window
            return b"\x1b[%d%b%b%b" % (self.rows, *parameters.partition(b";")[1:], csi_final)
        if command == b"r":
            return self._set_scroll_region(*[*values, 0][:2])
        if command in (b"?h", b"?l"):
            return sequence + self._set_modes(set(values), enable=csi_final == b"h")
        if command in (b"7", b"s") and not parameters:
            is_last_save = match.start() == self._last_save_offset
            return sequence + self._record_saved_cursor(query_position=is_last_save)
        if command in (b"8", b"u") and not parameters:
            return self._restore_overwritten_cursor() or sequence
        if command in (b"c", b"!p"):  # RIS (full reset) or DECSTR (soft reset)
            return sequence + self._recover_from_reset(is_full_reset=command == b"c")
        if command in (b"J", b"?J"):  # erasing the display ignores the scrolling region
            self.needs_redraw = True
        elif sequence == _QUERY_POSITION:
            self._position_queries.append(None)
        elif command in (b"=", b">"):
            self._uses_application_keypad = command == b"="
        elif kitty_request[0]:
            self._kitty_stacks[self.is_alternate_screen].record_request(*kitty_request)
        elif not command:
            self._uses_modify_other_keys = key_level not in (b"", b"0")
        return sequence

    def _set_scroll_region(self, top: int, bottom: int) -> bytes:
        """Return DECSTBM clipped to the child's window. Rows start at 1, and 0 is the default."""
        top, bottom = top or 1, min(bottom or self.rows, self.rows)
        if top >= bottom:  # terminals ignore such a region
            return b""
        self._region_sequence = b"\x1b[%d;%dr" % (top, bottom)
        return self._region_sequence

    def _set_modes(self, modes: set[int], enable: bool) -> bytes:
        """Record a change of DEC private `modes`, and return the bytes to send after it."""
        leaves_alternate_screen = not enable and bool(modes & _ALTERNATE_SCREEN_MODES)
        if leaves_alternate_screen:
            modes |= _ALTERNATE_SCREEN_MODES
        self._child_modes = self._child_modes | modes if enable else self._child_modes - modes
        suffix = _ENABLE_BRACKETED_PASTE if _BRACKETED_PASTE_MODE in modes and not enable else b""
        if leaves_alternate_screen and self._was_resized_on_alternate_screen:
            self._was_resized_on_alternate_screen = False
            return suffix + self._vacate_last_row()
        if modes & {_COLUMN_MODE, *_ALTERNATE_SCREEN_MODES}:  # some terminals reset the region
            self.needs_redraw = True
            return suffix + self._preserve_cursor(self._region_sequence)
        return suffix

    def _record_saved_cursor(self, query_position: bool) -> bytes:
        self._saved_cursors[self.is_alternate_screen] = cursor = _SavedCursor()
        if not query_position:
            return b""
        self._position_queries.append(cursor)
        return _QUERY_POSITION

    def _restore_overwritten_cursor(self) -> bytes | None:
        """Return a replacement for the child's DECRC, or None if DECRC should be passed on."""
        cursor = self._saved_cursors.get(self.is_alternate_screen)
        if not (cursor and cursor.is_overwritten and cursor.position):
            return None
        cursor.is_overwritten = False
        return b"%b\x1b[%bH%b" % (_RESET_ATTRIBUTES, cursor.position, _SAVE_CURSOR)

    def _recover_from_reset(self, is_full_reset: bool) -> bytes:
        if is_full_reset:
            self._child_modes, self._uses_modify_other_keys = {_CURSOR_VISIBLE_MODE}, False
        self._saved_cursors.clear()
        self.needs_redraw = True
        return self._preserve_cursor(self._set_scroll_region(0, 0)) + _ENABLE_BRACKETED_PASTE

    # The status row

    def _set_size(self, rows: int, columns: int) -> None:
        self._has_status_row = rows >= _MIN_ROWS_FOR_STATUS_ROW
        self.rows, self.columns = rows - self._has_status_row, columns
        self._region_sequence = _RESET_REGION
        self._set_scroll_region(0, 0)

    def _vacate_last_row(self) -> bytes:
        """Scroll if the cursor is on the last row, and erase any old status row below it."""
        self.needs_redraw = True
        if not self._has_status_row:
            return self._preserve_cursor(self._region_sequence)
        move_down, erase_below, move_up = b"\x1bD", b"\r\x1b[J", b"\x1b[A"
        return (
            self._preserve_cursor(_RESET_REGION)
            + move_down
            + self._preserve_cursor(erase_below + self._region_sequence)
            + move_up
        )

    def _clear_status_row(self) -> bytes:
        """Move to the status row and erase it, with origin mode, SGR and character set reset."""
        if not self._has_status_row:
            return b""
        return b"\x1b[?6l\x1b[%dH\x1b[m\x1b(B\x0f\x1b[2K" % (self.rows + 1)

    def _preserve_cursor(self, sequences: bytes) -> bytes:
        """Wrap `sequences` in DECSC and DECRC, which overwrites the child's saved cursor."""
        for cursor in self._saved_cursors.values():
            cursor.is_overwritten = True
        return _SAVE_CURSOR + sequences + _RESTORE_CURSOR
