"""Compares n-gram training and scoring with KenLM, and measures how training scales.

    benchmarks/build_kenlm.sh KENLM
    python benchmarks/training.py --shared SHARED --work DIRECTORY --kenlm KENLM/bin [PART...]

Both toolkits read the same file: the segmented corpus, less one document in 201, which is held out
for scoring. The parts are `train`, `growth`, `cluster`, `score` and `score-all`. The last three
need the models that `train` writes.
"""

import math
import os
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import click
import numpy as np

from ime.files.bundled import get_bundled_path
from ime.files.ngram import open_ngram
from ime.models.corpus import read_documents
from ime.training.segmentation import load_lexicon_segmenter
from ime_ext.core.text import normalise_text
from ime_ext.ngram.segmenter import segment_to_ids

MEMORY_LIMIT = "4G"
DOCUMENTS_PER_TEST_DOCUMENT = 201
REPETITIONS = 5
PARTS = ("train", "score", "score-all", "growth", "cluster")


class ResourceUsage(NamedTuple):
    wall_seconds: float
    cpu_seconds: float
    peak_megabytes: float

    def __str__(self) -> str:
        return (
            f"{self.wall_seconds:.2f} s, {self.cpu_seconds:.2f} s of CPU,"
            f" peak {self.peak_megabytes:,.0f} MB"
        )


def measure_command(*command: Any) -> ResourceUsage:
    """Run a command, with its output on standard error. Raises `ClickException` if it fails."""
    start = time.perf_counter()
    with subprocess.Popen(
        list(map(str, command)), stdout=sys.stderr, stderr=subprocess.PIPE
    ) as process:
        assert process.stderr
        last_error_line = process.stderr.read().decode(errors="replace").strip().rpartition("\n")[2]
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise click.ClickException(f"{command[0]} failed: {last_error_line}")
    megabytes = usage.ru_maxrss / (1 << (20 if sys.platform == "darwin" else 10))
    return ResourceUsage(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, megabytes)


def run_in_subprocess(function: Callable[..., None], *arguments: Path) -> None:
    """Keep this process small: the peak memory reported for a child starts at its parent's."""
    with ProcessPoolExecutor(1) as pool:
        pool.submit(function, *arguments).result()


def measure_training(corpus_path: Path, model_path: Path, *options: str) -> ResourceUsage:
    command = sys.executable, "-m", "ime", "train", "modified-kneser-ney", "--segmented"
    return measure_command(*command, corpus_path, "-o", model_path, *options)


def format_file_size(path: Path) -> str:
    return f"{path.stat().st_size / 1e6:.1f} MB"


def segment_corpus(shared_directory: Path, directory: Path) -> None:
    """Write whole.txt, tenth.txt (a tenth of its documents) and test.txt to `directory`."""
    segmenter = load_lexicon_segmenter(get_bundled_path("words.bin"))
    words = [*map(segmenter.word, range(len(segmenter))), *map(chr, range(sys.maxunicode + 1))]
    text_by_id = np.array([f"{word} " for word in words], object)
    text_by_id[[segmenter.word_id("<s>"), segmenter.word_id("</s>")]] = "", "\n"

    def segment_documents(documents: list[str]) -> bytes:
        ids = segment_to_ids(segmenter, normalise_text("\n".join(documents)))
        return "".join(text_by_id[np.frombuffer(ids, np.int32)].tolist()).encode()

    paths = sorted((shared_directory / "corpus").glob("*.txt.xz"))
    documents = (document for path in paths for document in read_documents(path))
    test_documents = []
    with (
        (directory / "whole.txt").open("wb") as whole_file,
        (directory / "tenth.txt").open("wb") as tenth_file,
    ):
        while batch := list(islice(documents, DOCUMENTS_PER_TEST_DOCUMENT)):
            test_documents.append(batch.pop())
            tenth = segment_documents(batch[::10])
            del batch[::10]
            tenth_file.write(tenth)
            whole_file.write(tenth + segment_documents(batch))
    (directory / "test.txt").write_bytes(segment_documents(test_documents))


def compare_training(directory: Path, kenlm_directory: Path) -> None:
    corpus, arpa = directory / "whole.txt", directory / "kenlm.arpa"
    ime_usage = measure_training(corpus, directory / "whole.bin", "--memory", MEMORY_LIMIT)
    print(f"ime train: {ime_usage}, {format_file_size(directory / 'whole.bin')} on disk")
    limits = "-S", MEMORY_LIMIT, "-T", directory
    lmplz_usage = measure_command(
        kenlm_directory / "lmplz", "-o", 3, *limits, "--text", corpus, "--arpa", arpa
    )
    print(f"lmplz: {lmplz_usage}")
    build_usage = measure_command(
        kenlm_directory / "build_binary", *limits, arpa, directory / "kenlm.bin"
    )
    print(f"build_binary: {build_usage}, {format_file_size(directory / 'kenlm.bin')} on disk")
    speedup = (lmplz_usage.wall_seconds + build_usage.wall_seconds) / ime_usage.wall_seconds
    print(f"ime is {speedup:.2f} times as fast")
    arpa.unlink()


def compare_test_scoring(directory: Path) -> None:
    import kenlm

    lines = (directory / "test.txt").read_text(encoding="utf-8").splitlines()
    word_count = sum(len(line.split()) + 1 for line in lines)
    unhashed, hashed = open_ngram(directory / "whole.bin"), open_ngram(directory / "whole.bin")
    kenlm_model = kenlm.Model(str(directory / "kenlm.bin"))
    start = time.perf_counter()
    print(f"hashed: {hashed.hash_ngrams()}, in {time.perf_counter() - start:.1f} s")
    methods: dict[str, Callable[[], list[float]]] = {
        "kenlm, score of each line": lambda: list(map(kenlm_model.score, lines)),
        "ime, score_line of each, before hashing": lambda: list(map(unhashed.score_line, lines)),
        "ime, score_line of each": lambda: list(map(hashed.score_line, lines)),
        "ime, score_lines on one thread": lambda: hashed.score_lines(lines, threads=1),
        "ime, score_lines": lambda: hashed.score_lines(lines),
    }
    best_seconds, log_probs = dict.fromkeys(methods, math.inf), {}
    for _ in range(REPETITIONS):
        for name, score_all in methods.items():
            start = time.perf_counter()
            scores = score_all()
            best_seconds[name] = min(best_seconds[name], time.perf_counter() - start)
            log_probs[name] = sum(scores) * (math.log(10) if name.startswith("kenlm") else 1)
    print(f"{len(lines):,} lines, {word_count:,} words, the best of {REPETITIONS} runs")
    for name, seconds in best_seconds.items():
        speed, perplexity = word_count / seconds / 1e6, math.exp(-log_probs[name] / word_count)
        print(f"{name}: {speed:.1f}M words per second, perplexity {perplexity:.4f}")


def compare_corpus_scoring(directory: Path) -> None:
    """Time opening each model and scoring the training corpus line by line, on one thread."""
    import kenlm

    lines = (directory / "whole.txt").read_text(encoding="utf-8").splitlines()
    for name, open_scorer in {
        "kenlm": lambda: kenlm.Model(str(directory / "kenlm.bin")).score,
        "ime": lambda: open_ngram(directory / "whole.bin").score_line,
    }.items():
        start = time.perf_counter()
        total = sum(map(open_scorer(), lines)) * (math.log(10) if name == "kenlm" else 1)
        print(f"{name}, all {len(lines):,} lines: {time.perf_counter() - start:.1f} s, {total:.5e}")


def measure_scaling(directory: Path) -> None:
    for name, memory in (("tenth", MEMORY_LIMIT), ("whole", MEMORY_LIMIT), ("whole", "256M")):
        corpus = directory / f"{name}.txt"
        usage = measure_training(corpus, directory / f"{name}-{memory}.bin", "--memory", memory)
        print(f"{name} ({format_file_size(corpus)}), --memory {memory}: {usage}")
    check_identical(directory / f"whole-{MEMORY_LIMIT}.bin", directory / "whole-256M.bin")


def measure_cluster(directory: Path) -> None:
    options = "--memory", MEMORY_LIMIT, "--cluster", "local"
    usage = measure_training(directory / "whole.txt", directory / "cluster.bin", *options)
    print(f"--cluster local: {usage.wall_seconds:.2f} s")
    check_identical(directory / "whole.bin", directory / "cluster.bin")


def check_identical(first: Path, second: Path) -> None:
    measure_command("cmp", first, second)
    print(f"{first.name} and {second.name} are identical")


@click.command(help=__doc__)
@click.option(
    "--shared", "shared_directory", type=Path, required=True, help="The parent of corpus/."
)
@click.option("--work", "directory", type=Path, required=True, help="For texts and models: 6 GB.")
@click.option(
    "--kenlm", "kenlm_directory", type=Path, required=True, help="Has lmplz and build_binary."
)
@click.argument("parts", nargs=-1, type=click.Choice(PARTS))
def main(
    shared_directory: Path, directory: Path, kenlm_directory: Path, parts: tuple[str, ...]
) -> None:
    directory.mkdir(parents=True, exist_ok=True)
    if not (directory / "test.txt").exists():
        run_in_subprocess(segment_corpus, shared_directory, directory)
    functions = {
        "train": lambda: compare_training(directory, kenlm_directory),
        "score": lambda: run_in_subprocess(compare_test_scoring, directory),
        "score-all": lambda: run_in_subprocess(compare_corpus_scoring, directory),
        "growth": lambda: measure_scaling(directory),
        "cluster": lambda: measure_cluster(directory),
    }
    for part in parts or PARTS:
        functions[part]()


if __name__ == "__main__":
    main()
