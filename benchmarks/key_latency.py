"""The table of a front end's time per key, beside the engine's own time for the same keys."""

import statistics
import tempfile
import time
from collections.abc import Sequence

from ime import Engine


def measure_engine_keys(clauses: Sequence[str], context: str, pause_seconds: float) -> list[float]:
    """Return the milliseconds of `Session.press` for each key of `clauses`, on a new profile.

    A key that follows a pause finds cold processor caches, and is slower than one in a loop.
    `pause_seconds` must therefore be the pause that the front end had between its keys.
    """
    latencies_ms = []
    with tempfile.TemporaryDirectory() as profile, Engine(profile=profile) as engine:
        session = engine.session(context)
        for key in " ".join(clauses):
            time.sleep(pause_seconds)
            start_time = time.perf_counter()
            session.press(key)
            latencies_ms.append(1000 * (time.perf_counter() - start_time))
            session.read_ahead()
    return latencies_ms


def compute_p99(times: Sequence[float]) -> float:
    return statistics.quantiles(times, n=100, method="inclusive")[-1]


def print_header(*extra_columns: str) -> None:
    columns = ["Median, ms", "Engine, ms", "Added, ms", "p99, ms", *extra_columns]
    print(f"| Front end | {' | '.join(columns)} |\n| --- |{' ---: |' * len(columns)}")


def print_row(
    name: str, latencies_ms: Sequence[float], engine_ms: Sequence[float], *extra_cells: str
) -> None:
    """The added time is the difference of the two medians. `engine_ms` is empty for a peer."""
    median = statistics.median(latencies_ms)
    engine_cells = ["", ""]
    if engine_ms:
        engine_median = statistics.median(engine_ms)
        engine_cells = [f"{engine_median:.2f}", f"{median - engine_median:.2f}"]
    cells = [name, f"{median:.2f}", *engine_cells, f"{compute_p99(latencies_ms):.1f}", *extra_cells]
    print(f"| {' | '.join(cells)} |", flush=True)
