"""Input over a limit is refused before it is held in memory."""

import lzma
import tracemalloc
from pathlib import Path

import pytest
from support.cli import run_cli
from support.word_files import import_file

from ime import ImeError
from ime.profile.import_export import text_import, text_lines

MAX_PEAK_BYTES = 30_000_000


def write_xz_file(line, megabytes):
    """Write `line` repeatedly, as concatenated xz streams that each expand to about 1 MB."""
    data = line.encode()
    Path("a.txt.xz").write_bytes(lzma.compress(data * (10**6 // len(data)), preset=0) * megabytes)
    return Path("a.txt.xz")


def measure_refusal_peak(read, message):
    """Return the peak of Python's allocations while `read()` raises `ImeError` with `message`."""
    tracemalloc.start()
    try:
        with pytest.raises(ImeError, match=message):
            read()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    "read",
    [
        lambda path: text_import.read_user_text([path], "utf-8"),
        lambda path: text_lines.read_dictionary_lines(path, "utf-8"),
    ],
    ids=["learn", "import"],
)
def test_xz_file_over_size_limit_is_refused_in_constant_memory(read):
    path = write_xz_file("你好\n", megabytes=1500)
    assert measure_refusal_peak(lambda: read(path), "over the limit of 300 MB") < MAX_PEAK_BYTES


def test_learn_stops_reading_at_character_limit(monkeypatch):
    monkeypatch.setattr(text_import, "MAX_CHARACTERS", 1000)
    path = write_xz_file("你好" * 50 + "\n", megabytes=100)
    peak = measure_refusal_peak(
        lambda: text_import.read_user_text([path], "utf-8"), "limit of 1,000 characters"
    )
    assert peak < MAX_PEAK_BYTES


def test_import_refuses_line_over_length_limit():
    fields = "\t".join(map(str, range(130_000)))
    with pytest.raises(ImeError, match="line 2 is over the limit of 100,000 characters"):
        import_file("a.txt", f"章蕴枫\n虐略\t{fields}\n")


def test_import_refuses_file_over_line_count_limit():
    with pytest.raises(ImeError, match="over the limit of 10,000,000 lines"):
        run_cli("words", "import", write_xz_file("\n", megabytes=20))


@pytest.mark.parametrize("block_size", [1, 2, 3, 100])
def test_lines_do_not_depend_on_block_size(monkeypatch, block_size):
    monkeypatch.setattr(text_lines, "_BLOCK_SIZE", block_size)
    Path("a.txt").write_bytes(b"ab\r\n\n\ncde\nf")
    assert text_lines.read_dictionary_lines(Path("a.txt"), "utf-8") == ["ab", "", "", "cde", "f"]
