"""`ime words export`, and the import of what it writes."""

import csv
import stat
from pathlib import Path

import pytest
from support.cli import run_cli
from support.word_files import import_file, list_words

from ime import ImeError

EXPORT_NAMES = ["out.txt", "out.dict.yaml", "out.csv", "OUT.CSV"]
PINS = {
    "yx": "me@example.com",
    "gs": "=1+1",
    "bh": "007",
    "yh": "'quoted' \"twice\", \\n",
    "dz": " 一行\n\n# pin\t二行\n...\n",
    "true": "Jan 5",
}


@pytest.fixture
def filled_profile():
    run_cli("words", "add", "章蕴枫")
    import_file("a.txt", "虐略\tnve lve\t7\n李,=cmd\tli c m d\t2\n")
    for position, (keys, text) in enumerate(PINS.items(), 1):
        run_cli("words", "pin", keys, text, "--position", position)


def read_csv_rows(name):
    with Path(name).open(encoding="utf-8-sig", newline="") as stream:
        return list(csv.DictReader(stream))


def list_entries_without_source(*options):
    return [line.rsplit("\t", 1)[0] for line in run_cli("words", "list", *options).splitlines()]


@pytest.mark.parametrize("name", EXPORT_NAMES)
def test_export_imports_back_with_words_counts_and_pins(filled_profile, name):
    assert run_cli("words", "export", name) == f"Exported 3 words and 6 pins to {name}\n"
    assert "skipped 0 rows" in run_cli("words", "import", name, "--profile", "@other")
    assert list_entries_without_source("--profile", "@other") == list_entries_without_source()


@pytest.mark.parametrize("name", EXPORT_NAMES)
def test_export_of_only_pins_imports_back(name):
    run_cli("words", "pin", "yx", "邮箱")
    run_cli("words", "export", name)
    run_cli("words", "import", name, "--profile", "@other")
    assert list_words("--profile", "@other") == [("邮箱", "yx")]


def test_text_export_has_word_reading_and_count():
    run_cli("words", "add", "章蕴枫")
    import_file("a.txt", "虐略\tnve lve\t7\n章蕴枫\tzhang yun feng\t5\n")
    assert run_cli("words", "export") == "章蕴枫\tzhang yun feng\t1\n虐略\tnve lve\t7\n"


def test_csv_export_keeps_word_with_comma_in_one_cell(filled_profile):
    run_cli("words", "export", "out.csv")
    expected = {"text": "李,=cmd", "reading": "li C M D", "count": "2", "keys": "", "position": ""}
    assert expected in read_csv_rows("out.csv")


@pytest.mark.parametrize("text", ["=1+1", "+86", "-a", "@a", "\t=a", "007", "1/2", "TRUE", "Jan 5"])
def test_csv_export_prefixes_cell_that_spreadsheet_would_evaluate(text):
    run_cli("words", "pin", "--", "yx", text)
    run_cli("words", "export", "out.csv")
    assert [row["text"] for row in read_csv_rows("out.csv")] == [f"'{text}"]


def test_csv_export_imports_back_after_spreadsheet_changes():
    content = "My words\r\nPosition;Keys;Text;Count\r\n;;章蕴枫;1.200\r\n;;;\r\n2,0;gs;'=1+1;\r\n"
    import_file("a.csv", content)
    assert list_entries_without_source() == ["=1+1\tgs\t2", "章蕴枫\tzhang yun feng\t1200"]


def test_csv_total_row_is_not_imported_as_word():
    summary = import_file("a.csv", "text,count,keys,position\n章蕴枫,3,,\nTotal,3,,\n")
    assert "1 skipped: it is a total (line 3)" in summary


def test_csv_with_unclosed_quote_is_refused():
    with pytest.raises(ImeError, match="not valid CSV"):
        import_file("a.csv", 'text,keys,position\n"a,yx,1\nb,dz,1\n')


def test_pin_comment_without_quotes_is_imported():
    import_file("a.txt", "# pin\tyx\tme@example.com\t1\n")
    assert list_words() == [("me@example.com", "yx")]


def test_malformed_pin_comment_is_reported():
    summary = import_file("a.txt", '章蕴枫\n# pin\tyx\ta\n# pin\tyx\t"\\q"\t1\n')
    assert "imported 1 word, skipped 2 rows" in summary


def test_new_export_is_private(filled_profile):
    run_cli("words", "export", "out.txt")
    assert stat.S_IMODE(Path("out.txt").stat().st_mode) == 0o600


@pytest.mark.parametrize("name", EXPORT_NAMES)
def test_export_replaces_earlier_export(filled_profile, name):
    run_cli("words", "export", name)
    run_cli("words", "add", "李晓燚")
    run_cli("words", "export", name)
    assert "李晓燚" in Path(name).read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("notes.txt", "a note"),
        ("custom_phrase.txt", "邮箱\tyx\t1\n"),
        ("mine.dict.yaml", "---\nname: mine\n...\n章蕴枫\tzhang yun feng\t1\n"),
        ("staff.csv", "name,position\n章蕴枫,chair\n"),
    ],
)
def test_export_refuses_to_replace_other_file(name, content):
    run_cli("words", "add", "章蕴枫")
    Path(name).write_text(content, encoding="utf-8")
    with pytest.raises(ImeError, match="is not an export"):
        run_cli("words", "export", name)
    assert Path(name).read_text(encoding="utf-8") == content


@pytest.mark.parametrize(
    ("options", "message"),
    [(["--profile", "@wrok"], "no profile"), (["--own"], "no words or pins")],
)
def test_export_of_nothing_keeps_earlier_export(options, message):
    import_file("a.txt", "章蕴枫\n")
    run_cli("words", "export", "mine.txt")
    with pytest.raises(ImeError, match=message):
        run_cli("words", "export", "mine.txt", *options)
    assert Path("mine.txt").read_text(encoding="utf-8") == "章蕴枫\tzhang yun feng\t1\n"
