"""The drivers' line protocol (../README.md) for this project. It uses only the documented API.

The arguments are a JSON object of `Config` fields, and the profile directory.
"""

import json
import sys
import time
from collections.abc import Callable
from functools import partial

from ime import Config, Engine

CONVERT_LIMIT = 10  # candidates in the response to `convert`
SEARCH_LIMIT = 100  # candidates that `enter` selects from


def convert_keys(engine: Engine, context: str, keys: str) -> str:
    candidates = engine.convert(keys, context=context, limit=CONVERT_LIMIT)
    return "\t".join(candidate.text for candidate in candidates)


def time_keys(engine: Engine, keys: str, context: str = "", reads_ahead: bool = True) -> str:
    session, times_ns = engine.session(context=context), []
    if reads_ahead:
        session.read_ahead()
    for key in keys:
        start_ns = time.perf_counter_ns()
        _ = [candidate.text for candidate in session.press(key).candidates]
        times_ns.append(time.perf_counter_ns() - start_ns)
    return " ".join(map(str, times_ns))


def time_batch(engine: Engine, *inputs: str) -> str:
    start_ns = time.process_time_ns()
    for keys in inputs:
        engine.convert(keys, limit=1)
    return str(time.process_time_ns() - start_ns)


def enter_text(engine: Engine, keys: str, expected: str, context: str = "") -> str:
    session, ranks = engine.session(context=context), []
    for key in keys:
        session.press(key)
    while expected:
        texts = [candidate.text for candidate in session.candidates(limit=SEARCH_LIMIT)]
        prefixes = [text for text in texts if text and expected.startswith(text)]
        if not prefixes:
            break
        longest_prefix = max(prefixes, key=len)
        ranks.append(texts.index(longest_prefix))
        expected = expected.removeprefix(longest_prefix)
        if session.select(ranks[-1]).commit:
            return "fail" if expected else " ".join(map(str, ranks))
    return "fail"


HANDLERS: dict[str, Callable[..., str]] = {
    "convert": convert_keys,
    "type": time_keys,
    "type-unread": partial(time_keys, reads_ahead=False),
    "batch": time_batch,
    "enter": enter_text,
}


def main() -> None:
    settings, profile = sys.argv[1:]
    with Engine(config=Config(**json.loads(settings)), profile=profile) as engine:
        for line in sys.stdin:
            request_type, *fields = line.rstrip("\n").split("\t")
            print(HANDLERS[request_type](engine, *fields), flush=True)


if __name__ == "__main__":
    main()
