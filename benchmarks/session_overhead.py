"""Measures the time that `Session.press` adds to the converter's, in microseconds per key.

    python benchmarks/session_overhead.py --shared ../shared

Both get the same keys and produce the same first page. Each key's time is the minimum of 3 rounds.
"""

import argparse
import time
from collections.abc import Callable
from itertools import chain, islice
from pathlib import Path
from statistics import mean

from ime import Config, Engine
from ime.decoder import Converter
from ime.pinyin.syllable_trie import build_syllable_trie

type KeyFunction = Callable[[str], object]  # takes all the keys typed so far


def measure_key_times(create_function: Callable[[], KeyFunction], keys: str) -> list[float]:
    """Return the microseconds for each key, using a new key function in each round."""
    rounds = []
    for _ in range(3):
        process_keys, times = create_function(), []
        for end in range(1, len(keys) + 1):
            start = time.perf_counter()
            process_keys(keys[:end])
            times.append(1e6 * (time.perf_counter() - start))
        rounds.append(times)
    return [min(times) for times in zip(*rounds, strict=True)]


def main() -> None:
    parser = argparse.ArgumentParser(description="Time Session.press beside the bare converter.")
    parser.add_argument("--shared", type=Path, required=True)
    rows = (parser.parse_args().shared / "eval/clauses/general.tsv").read_text(encoding="utf-8")
    clauses = [row.split("\t")[1] for row in rows.splitlines()[:80]]
    long_inputs = ["".join(clauses[start : start + 8])[:100] for start in range(0, 80, 8)]
    engine, syllable_trie = Engine(config=Config(reranker="none")), build_syllable_trie()

    def create_session_function() -> KeyFunction:
        press = engine.session().press
        return lambda keys: press(keys[-1])

    def create_converter_function() -> KeyFunction:
        generate_candidates = Converter(
            engine.models, syllable_trie, engine.profile.create_learner()
        ).generate_candidates
        return lambda keys: list(islice(generate_candidates(keys), engine.config.page_size + 1))

    for name, inputs in {"clauses": clauses, "100 keys": long_inputs}.items():
        pairs = [
            (
                measure_key_times(create_converter_function, keys),
                measure_key_times(create_session_function, keys),
            )
            for keys in inputs
        ]
        converter_time, session_time = (
            mean(chain(*(pair[side] for pair in pairs))) for side in (0, 1)
        )
        totals = f"converter {converter_time:.0f}, session {session_time:.0f}"
        print(f"{name}: {totals}, added {session_time - converter_time:.0f}")


if __name__ == "__main__":
    main()
