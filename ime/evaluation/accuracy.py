"""The accuracy of the first candidate on conversion cases, and the time per key."""

import re
import time
from collections.abc import Callable, Sequence
from itertools import islice
from pathlib import Path

from ime.config import Config
from ime.engine import Engine
from ime.evaluation import Metrics
from ime.evaluation.conversion_cases import ConversionCase, compute_edit_distance
from ime.files.text import open_text

_KEYS_AND_TEXT = re.compile(r"(^|\t)[A-Za-z']+ *\t[^\t]*[^\0-\x7f]")
_TIMED_CASE_COUNT = 24  # approximately


def is_conversion_file(path: Path, encoding: str) -> bool:
    """Return whether a file has rows of keys and expected text, and not running text."""
    if {".tsv", ".csv"} & {suffix.lower() for suffix in path.suffixes}:
        return True
    with open_text(path, encoding) as stream:
        return any(map(_KEYS_AND_TEXT.search, islice(filter(str.strip, stream), 3)))


def create_reranking_engine(reranker_path: Path, ngram_path: Path | None) -> Engine:
    """Return an engine without a profile, set up as by `--reranker` and `--model`."""
    return Engine(ngram_path, config=Config(reranker=str(reranker_path.absolute())))


def compute_conversion_metrics(
    convert_case: Callable[[ConversionCase], str], cases: Sequence[ConversionCase]
) -> Metrics:
    """Compare the output of `convert_case` with the expected text, by edit distance."""
    error_counts = [compute_edit_distance(convert_case(case), case.text) for case in cases]
    character_count = sum(len(case.text) for case in cases)
    return {
        "rows": len(cases),
        "character_errors_percent": 100 * sum(error_counts) / character_count,
        "rows_right_percent": 100 * error_counts.count(0) / len(cases),
    }


def compute_engine_metrics(engine: Engine, cases: Sequence[ConversionCase]) -> Metrics:
    """Return the conversion metrics of the engine's first candidate, and its time per key."""

    def convert_case(case: ConversionCase) -> str:
        return "".join(candidate.text for candidate in engine.convert(case.keys, case.context, 1))

    metrics = compute_conversion_metrics(convert_case, cases)
    return metrics | {"ms_per_key": measure_ms_per_key(engine, cases)}


def measure_ms_per_key(engine: Engine, cases: Sequence[ConversionCase]) -> float:
    """Return the mean CPU time per key in milliseconds, on an even sample of `cases`."""
    timed_cases = cases[:: max(1, len(cases) // _TIMED_CASE_COUNT)]
    session = engine.session()
    session.press("a")  # triggers lazy loading before the clock starts
    start = time.process_time()
    for case in timed_cases:
        session.reset(case.context)
        for key in case.keys:
            session.press(key)
    return 1000 * (time.process_time() - start) / sum(len(case.keys) for case in timed_cases)
