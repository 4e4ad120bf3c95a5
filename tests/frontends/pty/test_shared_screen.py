"""Filtering of the child's output and of the terminal's reports."""

import random
import re

import pytest
from support.terminal import XtermScreen, XtermStream

from ime.frontends.pty.shared_screen import SharedScreen

ROWS, COLUMNS = 6, 20
OUTPUT_TOKENS = [
    *("ab", "你好", "\r\n", "\r\n" * 6, "\x1b[2J", "\x1b[J", "\x1b[H", "\x1b[99;3H", "\x1b[9d"),
    *("\x1b[9B", "\x1b[r", "\x1b[1;99r", "\x1b[2L", "\x1b[M", "\x1b[S", "\x1bM", "\x1bc"),
    *("\x1b[31mx\x1b[m", "\x1b]0;title\a", "\x1b7up\r\n\x1b[Jdown\x1b8", "x" * 25),
    *("\x1b[2;4r\x1b[4H\n\n\x1b[r", "\x1b[?1049hfull\x1b[9H\n\x1b[?1049l"),
]


def get_child_cells(screen):
    return [[screen.buffer[y][x] for x in range(COLUMNS)] for y in range(ROWS - 1)]


def emulate_with_status_row(output, rng):
    """Send `output` in random chunks with a status row after each. Return the screen and row."""
    screen, shared_screen = XtermScreen(COLUMNS, ROWS), SharedScreen(ROWS, COLUMNS)
    screen.write_process_input = lambda report: shared_screen.filter_report(report.encode())
    stream = XtermStream(screen)
    stream.feed(shared_screen.reserve_status_row(ROWS, COLUMNS).decode())
    offset = 0
    while offset < len(output):
        chunk = output[offset : (offset := offset + rng.randint(1, 9))]
        status_row = f"row {offset}"
        data = shared_screen.filter_output(chunk) + shared_screen.draw_status_row(status_row)
        stream.feed(data.decode())
    return screen, status_row


def test_child_area_matches_terminal_that_is_one_row_shorter():
    rng = random.Random(0)
    for _ in range(150):
        output = "".join(rng.choices(OUTPUT_TOKENS, k=12))
        expected = XtermScreen(COLUMNS, ROWS - 1)
        XtermStream(expected).feed(output)
        actual, status_row = emulate_with_status_row(output.encode(), rng)
        assert get_child_cells(actual) == get_child_cells(expected), output
        assert (actual.cursor.x, actual.cursor.y) == (expected.cursor.x, expected.cursor.y), output
        last_row = "".join(actual.buffer[ROWS - 1][x].data for x in range(COLUMNS))
        assert last_row.strip() == status_row


def test_child_receives_only_position_reports_that_it_requested():
    screen = SharedScreen(24, 80)
    assert screen.filter_output(b"\x1b7\x1b[6n").count(b"\x1b[6n") == 2
    assert [screen.filter_report(b"\x1b[3;4R") for _ in range(2)] == [b"", b"\x1b[3;4R"]


def test_size_report_excludes_status_row():
    assert SharedScreen(24, 80).filter_report(b"\x1b[8;24;80t") == b"\x1b[8;23;80t"


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        (b"\x1b[>1u\x1b[>5u\x1b[=3;1u", [b"\x1b[<2u"]),
        (b"\x1b[>1u\x1b[<u", []),
        (b"\x1b[=5u\x1b[?1049h\x1b[>1u", [b"\x1b[<1u", b"\x1b[?1049l", b"\x1b[=0u"]),
    ],
)
def test_kitty_keyboard_flags_are_undone_on_their_own_screen(output, expected):
    screen = SharedScreen(24, 80)
    screen.filter_output(output)
    assert re.findall(rb"\x1b\[(?:[<=]\d+u|\?1049l)", screen.reset_child_modes()) == expected
