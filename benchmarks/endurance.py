"""Checks that time per key and memory stay constant over long input.

The inputs are a held key, a repeated phrase, and a million keys of evaluation clauses that one
session commits and learns. Times are the typing thread's CPU time, so other load has little effect.
"""

import argparse
import resource
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator
from itertools import batched, islice
from pathlib import Path
from statistics import mean, quantiles

from ime import Engine, Session
from ime.evaluation.conversion_cases import read_conversion_cases

INTERVAL_COUNT = 10  # rows of the report
SAMPLE_STRIDE = 11  # keeping every time would itself take megabytes


def measure_key_times(session: Session, keys: Iterable[str]) -> Iterator[float]:
    """Press each key, and yield its CPU time in milliseconds."""
    for key in keys:
        start = time.thread_time()
        session.press(key)
        yield 1000 * (time.thread_time() - start)


def generate_keys(shared: Path) -> Iterator[str]:
    """Cycle through the evaluation sets. In every tenth round, the second candidate is chosen."""
    clause_sets = [
        [row.keys for row in read_conversion_cases(path)]
        for path in sorted(shared.glob("eval/clauses/*"))
    ]
    for round_index in range(sys.maxsize):
        for clauses in clause_sets:
            yield from clauses[round_index % len(clauses)]
            yield from ["down", "."] if round_index % 10 == 0 else [","]


def get_peak_megabytes() -> float:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak * (1 if sys.platform == "darwin" else 1024) / 1e6


def report_repeated_input(session: Session) -> None:
    print("Mean ms per key, in each quarter of the input")
    for name, keys in [("h, 200 times", "h" * 200), ("a phrase, 8 times", "womenqubeijing" * 8)]:
        *times_ms, escape_ms = measure_key_times(session, [*keys, "escape"])
        quarters = batched(times_ms, len(times_ms) // 4, strict=True)
        means = (f"{mean(quarter):6.2f}" for quarter in quarters)
        print(f"{name:20}", *means, f"  Escape {escape_ms:.2f}")


def report_long_session(
    engine: Engine, session: Session, keys: Iterator[str], key_count: int
) -> None:
    print(f"{'keys':>9}{'mean ms':>9}{'p99 ms':>8}{'peak MB':>9}{'profile counts':>16}")
    interval_length = key_count // INTERVAL_COUNT
    for interval in range(1, INTERVAL_COUNT + 1):
        total_ms, sampled_times_ms = 0.0, []
        for index, time_ms in enumerate(measure_key_times(session, islice(keys, interval_length))):
            total_ms += time_ms
            if index % SAMPLE_STRIDE == 0:
                sampled_times_ms.append(time_ms)
        mean_ms, p99_ms = total_ms / interval_length, quantiles(sampled_times_ms, n=100)[-1]
        metrics = f"{mean_ms:9.2f}{p99_ms:8.2f}{get_peak_megabytes():9.1f}"
        ngram_count = len(engine.profile.state.counts)
        print(f"{interval * interval_length:9,}{metrics}{ngram_count:16,}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shared", type=Path, default=Path("../shared"), help="contains eval/")
    parser.add_argument("--keys", type=int, default=1_000_000, help="the number of keys to type")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as profile, Engine(profile=profile) as engine:
        session = engine.session()
        report_repeated_input(session)
        report_long_session(engine, session, generate_keys(options.shared), options.keys)


if __name__ == "__main__":
    main()
