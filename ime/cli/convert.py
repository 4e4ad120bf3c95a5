"""`ime convert`: converts pinyin to Chinese, one line at a time."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial

import click

from ime.cli.common.line_input import read_input_batches
from ime.cli.common.options import encoding_option, pass_engine
from ime.cli.common.output import blank_controls, format_json_line
from ime.decoder import Candidate
from ime.engine import Engine
from ime.files.cpu import get_cpu_count
from ime.files.text import write_stdout

_MAX_LINES_PER_TASK = 16
_MIN_TASKS_PER_THREAD = 4  # so that the threads finish a small batch at about the same time


@click.command()
@click.argument("keys", nargs=-1)
@click.option("--context", default="", metavar="TEXT", help="The text before the keys.")
@click.option("-n", "count", type=click.IntRange(1, 10**6), default=1, help="Candidates to print.")
@click.option("--json", "as_json", is_flag=True, help="Print a JSON list for each line.")
@encoding_option
@partial(pass_engine, interactive=False)
def convert(
    engine: Engine, keys: tuple[str, ...], context: str, count: int, as_json: bool, encoding: str
) -> None:
    """Convert pinyin to Chinese, without learning.

    Prints one line for each argument, or else for each line of standard input, in UTF-8. Tabs
    separate the candidates.
    """
    format_candidates = _format_json if as_json else _format_columns

    def convert_lines(lines: Sequence[str]) -> str:
        results = [engine.convert(line, context, count) for line in lines]
        return "".join([format_candidates(candidates) + "\n" for candidates in results])

    for text in _map_in_threads(convert_lines, read_input_batches(keys, encoding, "pinyin")):
        write_stdout(text)


def _map_in_threads(
    convert_lines: Callable[[Sequence[str]], str], batches: Iterable[Sequence[str]]
) -> Iterator[str]:
    """Yield `convert_lines` of consecutive slices of each batch, in order.

    A batch is finished before the next is read, since the writer of standard input may be waiting
    for the results. Threads run in parallel because the kernels release the GIL.
    """
    for lines in batches:
        if len(lines) == 1:
            yield convert_lines(lines)
            continue
        from concurrent.futures import ThreadPoolExecutor

        thread_count = get_cpu_count()
        step = min(_MAX_LINES_PER_TASK, len(lines) // (_MIN_TASKS_PER_THREAD * thread_count) + 1)
        tasks = (lines[start : start + step] for start in range(0, len(lines), step))
        pool = ThreadPoolExecutor(thread_count)
        try:
            yield from pool.map(convert_lines, tasks)
        finally:
            pool.shutdown(cancel_futures=True)


def _format_columns(candidates: list[Candidate]) -> str:
    return "\t".join([blank_controls(candidate.text) for candidate in candidates])


def _format_json(candidates: list[Candidate]) -> str:
    records = [
        {"text": candidate.text, "consumed": candidate.consumed, "pinyin": candidate.pinyin}
        for candidate in candidates
    ]
    return format_json_line(records)
