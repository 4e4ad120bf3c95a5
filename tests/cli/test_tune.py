"""`ime tune`: its output guard and its `--fix` values."""

from pathlib import Path

import pytest
from support.cli import invoke_cli, run_cli, run_cli_process

from ime import Engine, ImeError
from ime.files.bundled import get_bundled_path
from ime.rerank.weights import load_weights

ROWS = "请写出这个数学\tgongshi\t公式\n\tnihao\t你好\n他是一位律\tshi\t师\n"
TUNE = ("tune", "rows.tsv", "--reranker", "none")


@pytest.fixture(autouse=True)
def rows_file(isolated_home):
    Path("rows.tsv").write_text(ROWS, encoding="utf-8")


def test_tune_writes_fixed_weight():
    run_cli(*TUNE, "-o", "mine.weights", "--fix", "words=-0.25")
    assert load_weights("mine")["words"] == -0.25


def test_tune_replaces_its_own_output():
    run_cli(*TUNE, "-o", "mine.weights")
    run_cli(*TUNE, "-o", "mine.weights", "--fix", "words=2")
    assert load_weights("mine")["words"] == 2


@pytest.mark.parametrize(
    "content",
    [
        get_bundled_path("rnnlm.weights").read_bytes(),
        b"\xef\xbb\xbf# mine\r\n\r\nwords 1e-2\r\n# end",
    ],
    ids=["bundled", "edited"],
)
def test_tune_replaces_existing_weights_file(content):
    Path("mine.weights").write_bytes(content)
    run_cli(*TUNE, "-o", "mine.weights", "--fix", "words=2")
    assert load_weights("mine")["words"] == 2


@pytest.mark.parametrize("output", ["rows.tsv", "./rows.tsv", "link.tsv"])
def test_tune_refuses_output_that_is_an_input(output):
    Path("link.tsv").symlink_to("rows.tsv")
    with pytest.raises(ImeError, match="also an input"):
        invoke_cli(*TUNE, "-o", output)
    assert Path("rows.tsv").read_text(encoding="utf-8") == ROWS


@pytest.mark.parametrize("content", [ROWS, "# Notes\n", "chapter 1\nIt was a dark night.\n"])
def test_tune_refuses_existing_file_of_another_kind(content):
    Path("other.txt").write_text(content, encoding="utf-8")
    with pytest.raises(ImeError, match="not a weights file"):
        invoke_cli(*TUNE, "-o", "other.txt")
    assert Path("other.txt").read_text(encoding="utf-8") == content


def test_tune_refuses_output_inside_profile():
    with Engine(profile="profile") as engine:
        engine.learn(engine.convert("nihao")[0])
    database = Path("profile/profile.sqlite").read_bytes()
    with pytest.raises(ImeError, match="profile"):
        invoke_cli(*TUNE, "-o", "profile/profile.sqlite")
    assert Path("profile/profile.sqlite").read_bytes() == database


@pytest.mark.parametrize(
    "assignment",
    [
        *("trigram=nan", "trigram=inf", "trigram=-inf", "trigram=1e999", "trigram=1e300"),
        *("trigram", "trigram=", "trigram=1=2", "=1", "colour=1"),
    ],
)
def test_tune_rejects_invalid_fixed_weight(assignment):
    with pytest.raises(ImeError, match=r"^--fix: "):
        invoke_cli(*TUNE, "-o", "mine.weights", "--fix", assignment)
    assert not Path("mine.weights").exists()


@pytest.mark.parametrize("weight", [1000, -1000])
def test_tune_accepts_fixed_weight_at_limit(weight):
    run_cli(*TUNE, "-o", "mine.weights", "--fix", f"trigram={weight}")
    assert load_weights("mine")["trigram"] == weight


def test_tune_prints_one_line_when_fixed_weight_is_nan():
    process = run_cli_process(*TUNE, "-o", "mine.weights", "--fix", "trigram=nan", check=False)
    assert process.returncode == 1
    (line,) = process.stderr.splitlines()
    assert "'trigram' must be a number from -1000 to 1000, got nan" in line
