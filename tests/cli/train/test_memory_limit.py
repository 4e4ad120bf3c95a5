"""A corpus with one very long line stays within --memory, or is refused before it is read."""

import re
import subprocess
import sys
from pathlib import Path

import click
import pytest
from support.cli import run_cli

from ime import ImeError
from ime.cli.train import TRAINERS, train
from ime.training.memory import MEGABYTE, get_max_line_length

LIMIT_BYTES = 256 * MEGABYTE
INTERPOLATED_TRAINERS = ["class", "topic", "cache", "skip", "trigger", "decision-tree", "maxent"]
LIMITED_TRAINERS = [name for name in TRAINERS if ".ngram:" in TRAINERS[name]]
LIMITED_TRAINERS += INTERPOLATED_TRAINERS
# Runs `ime` and prints the process's memory statistics. Unlike ru_maxrss, the VmHWM in them does
# not start at the peak of the parent process.
MEASURING_SCRIPT = """
import atexit, pathlib, runpy
atexit.register(lambda: print(pathlib.Path("/proc/self/status").read_text()))
runpy.run_module("ime", run_name="__main__")
"""

needs_proc = pytest.mark.skipif(not Path("/proc/self/status").exists(), reason="needs /proc")


@pytest.fixture(scope="module")
def huge_line_path(tmp_path_factory):
    """A file of one 72 MB line."""
    path = tmp_path_factory.mktemp("corpus") / "line.txt"
    path.write_bytes("今天 天气 很好 啊 ".encode() * 2_880_000)
    yield path
    path.unlink()


def measure_training(*arguments):
    """Run `ime train` at the limit. Return the finished process and its peak resident bytes."""
    command = [sys.executable, "-c", MEASURING_SCRIPT, "train", *arguments, "--memory", "256M"]
    process = subprocess.run(command, capture_output=True, encoding="utf-8", check=False)
    return process, int(re.search(r"VmHWM:\s*(\d+) kB", process.stdout)[1]) * 1024


def test_limited_trainers_are_all_those_with_memory_option():
    context = click.Context(train)
    assert set(LIMITED_TRAINERS) == {
        name
        for name in TRAINERS
        if any("--memory" in option.opts for option in train.get_command(context, name).params)
    }


@pytest.mark.parametrize("trainer", LIMITED_TRAINERS)
def test_72_mb_line_is_refused(trainer, huge_line_path, tmp_path):
    options = ["--segmented", "--memory", "256M", "-o", tmp_path / "model.bin"]
    with pytest.raises(ImeError, match=r"line\.txt: line 1 is longer than [\d,]+ characters"):
        run_cli("train", trainer, huge_line_path, *options)


@needs_proc
def test_72_mb_line_is_refused_within_limit(huge_line_path, tmp_path):
    process, peak_bytes = measure_training("katz", huge_line_path, "-o", tmp_path / "model.bin")
    assert "line 1 is longer than" in process.stderr
    assert peak_bytes < LIMIT_BYTES


@needs_proc
@pytest.mark.parametrize("options", [[], ["--segmented"], ["--segmented", "--characters"]], ids=str)
def test_longest_accepted_lines_train_within_limit(options, tmp_path):
    length = get_max_line_length(LIMIT_BYTES, segmented=options == ["--segmented"])
    unit = "今 天 𠀀 " if options == ["--segmented"] else "今天𠀀"  # 𠀀 makes a str 4 bytes wide
    corpus = tmp_path / "corpus.txt"
    corpus.write_text(f"{(unit * length)[:length]}\n" * 4, encoding="utf-8")
    process, peak_bytes = measure_training("katz", corpus, *options, "-o", tmp_path / "model.bin")
    assert process.returncode == 0, process.stderr
    assert peak_bytes < LIMIT_BYTES
