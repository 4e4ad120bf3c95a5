"""The speed measurements of score.py. The engines alternate, so that load affects all alike."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import batched
from statistics import mean, median

from engines import IME_VARIANTS, EngineLauncher

from ime.evaluation.conversion_cases import ConversionCase

type EvaluationSets = dict[str, list[ConversionCase]]  # by set name
type Metrics = dict[str, float]  # by row label

LONG_INPUT_COUNT, LONG_INPUT_CLAUSES, LONG_INPUT_KEYS = 20, 8, 100
REQUESTS_PER_TURN = 25  # consecutive inputs for one engine, which keep its processor caches warm
COMMAND_ROUNDS = 3
# What joins the clauses in the input of `ime convert`, by row label.
COMMAND_SEPARATORS = {
    "command, many lines": "\n",
    "command, one line": ",",
    "command, one run of keys": "",
}


@contextmanager
def start_warm_drivers(
    engines: Sequence[EngineLauncher], sets: EvaluationSets
) -> Iterator[dict[str, Callable[..., str]]]:
    """Start every engine, and warm it up on input that is not timed. Provide them by name."""
    with ExitStack() as stack:
        drivers = {engine.name: stack.enter_context(engine.start_driver()) for engine in engines}
        for send_request in drivers.values():
            for case in sets.get("words", [])[:100]:
                send_request("type", case.keys)
        yield drivers


def list_clauses(sets: EvaluationSets, limit: int | None) -> list[ConversionCase]:
    return [case for name in sets if name.startswith("clauses/") for case in sets[name][:limit]]


def measure_latency(
    engines: Sequence[EngineLauncher], sets: EvaluationSets, limit: int | None
) -> dict[str, Metrics]:
    """Return the milliseconds from a key to its first page of candidates, by engine name."""
    clauses, initials = list_clauses(sets, limit or 100), sets.get("initials", [])[: limit or 400]
    requests_by_label = {}
    for label, cases in {"clauses": clauses, "initials": initials}.items():
        requests_by_label[label] = [("type", case.keys) for case in cases]
        for suffix, request_type in {"context": "type", "unread context": "type-unread"}.items():
            requests = [(request_type, case.keys, case.context) for case in cases]
            requests_by_label[f"{label}, {suffix}"] = requests
    requests_by_label["long"] = [
        ("type", "".join(case.keys for case in group)[:LONG_INPUT_KEYS])
        for group in batched(clauses, LONG_INPUT_CLAUSES, strict=False)
    ][:LONG_INPUT_COUNT]
    metrics: dict[str, Metrics] = {engine.name: {} for engine in engines}
    with start_warm_drivers(engines, sets) as drivers:
        for label, requests in requests_by_label.items():
            responses: dict[str, list[str]] = {name: [] for name in drivers}
            for turn in batched(requests, REQUESTS_PER_TURN, strict=False):
                for name, send_request in drivers.items():
                    responses[name] += [send_request(*request) for request in turn]
            for name, lines in responses.items():
                if times_ms := sorted(int(time_ns) / 1e6 for time_ns in " ".join(lines).split()):
                    metrics[name][f"{label} mean ms"] = mean(times_ms)
                    metrics[name][f"{label} p99 ms"] = times_ms[len(times_ms) * 99 // 100]
    return metrics


def measure_batch(
    engines: Sequence[EngineLauncher], sets: EvaluationSets, limit: int | None
) -> dict[str, Metrics]:
    """Return the processor milliseconds per clause for its first candidate, by engine name.

    A peer has no command, so its "command" rows time its library on the same clauses, one by one.
    """
    clauses = [case.keys for case in list_clauses(sets, limit)]
    if not clauses:
        return {engine.name: {} for engine in engines}
    times_ns = {engine.name: {"library": 0.0} for engine in engines}
    with start_warm_drivers(engines, sets) as drivers:
        for turn in batched(clauses, REQUESTS_PER_TURN, strict=False):
            for name, send_request in drivers.items():
                times_ns[name]["library"] += int(send_request("batch", *turn))

        def time_command(engine: EngineLauncher, separator: str) -> int:
            if engine.name not in IME_VARIANTS:
                return int(drivers[engine.name]("batch", *clauses))
            startup_ns = engine.time_convert_command("nihao\n")
            return engine.time_convert_command(separator.join(clauses) + "\n") - startup_ns

        for label, separator in COMMAND_SEPARATORS.items():
            rounds = [
                [time_command(engine, separator) for engine in engines]
                for _ in range(COMMAND_ROUNDS)
            ]
            for engine, samples in zip(engines, zip(*rounds, strict=True), strict=True):
                times_ns[engine.name][label] = median(samples)
    return {
        name: {f"{label} ms": time_ns / 1e6 / len(clauses) for label, time_ns in times.items()}
        for name, times in times_ns.items()
    }
