"""The split of the evaluation sets, and the scorer. The rows are invented."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

SCRIPTS_DIRECTORY = Path(__file__).parents[2] / "benchmarks/peers"
# The CRC-32 of "a" is 0xE8B7BE43, of "abc" 0x352441C2, and of "123456789" 0xCBF43926.
ROWS = ["\tx\ta", "bc\ty\ta", "6789\tz\t12345", "\tw\ta"]


def write_rows(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"{row}\n" for row in rows), "utf-8")


def run_script(name, *arguments):
    return subprocess.check_output([sys.executable, SCRIPTS_DIRECTORY / name, *arguments])


@pytest.mark.parametrize(
    ("half", "hashed_indices", "cold_indices"),
    [("test", [0, 3], [1, 3]), ("tuning", [1, 2], [0, 2])],
)
def test_halves_follow_checksum_or_index(tmp_path, half, hashed_indices, cold_indices):
    for name in ("clauses/news", "cold-words", "authors/novel"):
        write_rows(tmp_path / f"sets/{name}.tsv", ROWS)
    run_script("halves.py", tmp_path / "sets", tmp_path / "half", "--half", half)
    assert {
        path.stem: path.read_text().splitlines() for path in tmp_path.glob("half/**/*.tsv")
    } == {
        "news": [ROWS[index] for index in hashed_indices],
        "cold-words": [ROWS[index] for index in cold_indices],
    }


def test_scorer_reports_test_half_by_default(tmp_path):
    rows = ["\tnihao\t再见", "\tnihao\t你好", "\tnihao\t再见", "\tnihao\t您好"]
    write_rows(tmp_path / "cold-words.tsv", rows)
    output = run_script("score.py", "accuracy", "ime", "--sets", tmp_path, "--json")
    assert json.loads(output) == {"ime": {"cold-words CER": 25, "cold-words top-1": 50}}


def test_latency_has_rows_with_context_for_a_copied_profile(tmp_path):
    write_rows(tmp_path / "sets/clauses/news.tsv", ["他说\tnihao\t你好"])
    (profile := tmp_path / "profile").mkdir()
    options = ["--sets", tmp_path / "sets", "--half", "all", "--profile", profile, "--json"]
    metrics = json.loads(run_script("score.py", "latency", "ime-profile", *options))["ime-profile"]
    labels = ["clauses", "clauses, context", "clauses, unread context", "long"]
    assert list(metrics) == [f"{label} {each} ms" for label in labels for each in ("mean", "p99")]
    assert not list(profile.iterdir())
