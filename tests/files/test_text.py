import io
import lzma

import pytest

from ime import ImeError
from ime.files.text import open_text, read_line_batches


@pytest.mark.parametrize(
    ("name", "data", "encoding"),
    [
        ("a.txt", "\ufeff你\r\n好\r\n".encode(), "utf-8"),
        ("a.txt.xz", lzma.compress("你\n好\n".encode()), "UTF8"),
        ("a.txt", "你\r好\r".encode("gb18030"), "gb18030"),
        ("a.txt", "你\n好\n".encode("utf-16"), "utf-16"),
        ("a.txt", "\ufeff你\n好\n".encode("utf-16-be"), "UTF-16"),
        ("a.txt", "\ufeff你\r\n好\r\n".encode("utf-16-le"), "utf-16le"),
        ("a.txt", "\ufeff你\n好\n".encode("gb18030"), "gb18030"),
    ],
)
def test_open_text_removes_byte_order_mark_and_normalises_line_endings(
    tmp_path, name, data, encoding
):
    (tmp_path / name).write_bytes(data)
    with open_text(tmp_path / name, encoding) as stream:
        assert stream.read() == "你\n好\n"


@pytest.mark.parametrize(
    ("actual_encoding", "given_encoding"),
    [
        *(
            (actual_encoding, "utf-8")
            for actual_encoding in ("gb18030", "utf-16", "utf-16-le", "utf-16-be")
        ),
        *(
            ("utf-8", given_encoding)
            for given_encoding in ("gb18030", "utf-16", "utf-16-le", "latin-1")
        ),
        ("utf-16-le", "gb18030"),
        ("utf-16-le", "utf-16"),
    ],
)
def test_open_text_suggests_encoding_option_when_encoding_is_wrong(
    tmp_path, actual_encoding, given_encoding
):
    """Most of these would decode without an error, into the wrong characters."""
    (tmp_path / "a.txt").write_bytes("你好\r\n".encode(actual_encoding))
    with (
        pytest.raises(ImeError, match="--encoding"),
        open_text(tmp_path / "a.txt", given_encoding) as text,
    ):
        text.read()


@pytest.mark.parametrize("name", ["utf-9", "rot13", "hex"])
def test_open_text_rejects_unknown_encoding(name):
    with pytest.raises(ImeError, match="unknown encoding"), open_text(__file__, name):
        pass


@pytest.mark.parametrize("read_size", [3, 4, 5, 100])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_read_line_batches_joins_lines_split_across_reads(read_size, encoding):
    class ShortReadStream(io.BytesIO):
        def read1(self, _):
            return self.read(read_size)

    data = "你好\r\n\r\n再见\r三\n没有结尾".encode(encoding.replace("8", "8-sig"))
    batches = read_line_batches(ShortReadStream(data), encoding, "input")
    assert [line for batch in batches for line in batch] == ["你好", "", "再见", "三", "没有结尾"]
