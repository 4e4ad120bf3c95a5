import pytest

from ime import ImeError
from ime.evaluation.conversion_cases import compute_edit_distance, read_conversion_cases


@pytest.mark.parametrize(
    ("source", "target", "expected"),
    [("kitten", "sitting", 3), ("", "你好", 2), ("你好", "你好", 0)],
)
def test_edit_distance_has_expected_value_in_both_directions(source, target, expected):
    assert compute_edit_distance(source, target) == expected
    assert compute_edit_distance(target, source) == expected


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        pytest.param(
            "\ufeffcontext\tkeys\ttext\r\n\r\n\tni\t你\r\n你\thao\t好\t\r\n",
            [("", "ni", "你"), ("你", "hao", "好")],
            id="bom-header-crlf",
        ),
        pytest.param('"好,",ni,你\n,,\n', [("好,", "ni", "你")], id="csv"),
        pytest.param(
            '"说""好"\t"ni"\t"你"\n"好\tni\t你\n',
            [('说"好', "ni", "你"), ('"好', "ni", "你")],
            id="quoted-and-unquoted-tsv",
        ),
    ],
)
def test_read_conversion_cases_accepts_spreadsheet_exports(tmp_path, content, expected):
    (tmp_path / "rows.tsv").write_bytes(content.encode())
    assert read_conversion_cases(tmp_path / "rows.tsv") == expected


def test_read_conversion_cases_reports_line_number_of_invalid_row(tmp_path):
    (tmp_path / "rows.tsv").write_text("\tni\t你\n坏行\n", encoding="utf-8")
    with pytest.raises(ImeError, match=r"rows\.tsv:2"):
        read_conversion_cases(tmp_path / "rows.tsv")
