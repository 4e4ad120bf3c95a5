"""Progress of a long command, on standard error."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from ime.cli.common.output import escape_controls

type ProgressCallback = Callable[[str], None]  # receives a description of the current step


@contextmanager
def show_progress() -> Iterator[ProgressCallback]:
    """Yield a callback that updates one status line on a terminal, or else prints a line."""
    if not sys.stderr.isatty():
        yield lambda step: print(escape_controls(step), file=sys.stderr, flush=True)
        return
    from rich.console import Console
    from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

    columns = SpinnerColumn(), TimeElapsedColumn(), TextColumn("{task.description}", markup=False)
    with Progress(*columns, console=Console(stderr=True), transient=True) as display:
        task = display.add_task("", total=None)
        yield lambda step: display.update(task, description=escape_controls(step))
