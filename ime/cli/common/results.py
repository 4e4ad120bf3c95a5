"""Printing of evaluation metrics, as a table or as JSON."""

import math

import click

from ime.cli.common.output import escape_controls, format_json_line
from ime.evaluation import EvaluationResults, MetricValue

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON, not a table.")


def print_results(results: EvaluationResults, as_json: bool) -> None:
    """Print `results`, which maps each dataset's name to its metrics by name."""
    click.echo(_format_json(results) if as_json else _format_table(results))


def _format_json(results: EvaluationResults) -> str:
    """Infinity and NaN, which JSON lacks, become null."""
    finite_results = {
        dataset: {
            name: None if isinstance(value, float) and not math.isfinite(value) else value
            for name, value in metrics.items()
        }
        for dataset, metrics in results.items()
    }
    return format_json_line(finite_results)


def _format_table(results: EvaluationResults) -> str:
    """Return a table with a row per metric and a right-aligned column per dataset."""
    from wcwidth import wcswidth

    rows = [["", *map(escape_controls, results)]]
    for name in dict.fromkeys(name for metrics in results.values() for name in metrics):
        values = [_format_value(metrics.get(name)) for metrics in results.values()]
        rows.append([escape_controls(name), *values])
    widths = [max(map(wcswidth, column)) for column in zip(*rows, strict=True)]
    lines = []
    for row in rows:
        padding = [" " * (width - wcswidth(cell)) for cell, width in zip(row, widths, strict=True)]
        cells = [row[0] + padding[0], *map(str.__add__, padding[1:], row[1:], strict=True)]
        lines.append("  ".join(cells))
    return "\n".join(lines)


def _format_value(value: MetricValue) -> str:
    if isinstance(value, float):
        return f"{value:,.{2 if abs(value) >= 10 else 3}f}"
    return f"{value:,}" if isinstance(value, int) else escape_controls(value or "-")
