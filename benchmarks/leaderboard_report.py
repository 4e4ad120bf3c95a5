"""Renders the leaderboard's results as the table and the plot of docs/reference/models.md."""

import math
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

type ResultRow = dict[str, Any]  # a model's `name`, `family` and metrics

_DOCS_DIRECTORY = Path(__file__).parent.parent / "docs" / "reference"
_TABLE_PATTERN = re.compile(r"^\| Model \| Family .*?\n\n", re.MULTILINE | re.DOTALL)
_DETAIL_RANGE = 1.5  # percentage points around the baseline that the second panel shows


class _LeaderboardColumn(NamedTuple):
    heading: str
    key: str  # in a `ResultRow`
    format_spec: str
    divisor: float = 1

    def format_cell(self, row: ResultRow) -> str:
        if (value := row.get(self.key)) is None:
            return ""
        return "∞" if math.isinf(value) else format(value / self.divisor, self.format_spec)


_COLUMNS = [
    _LeaderboardColumn("Perplexity", "perplexity", ",.1f"),
    _LeaderboardColumn("Mixed", "mixed_perplexity", ".1f"),
    _LeaderboardColumn("Errors, %", "errors", ".2f"),
    _LeaderboardColumn("ms per key", "ms_per_key", ".2f"),
    _LeaderboardColumn("MB", "bytes", ".1f", 1e6),
    _LeaderboardColumn("Training, s", "seconds", ".1f"),
]


def format_table(rows: Sequence[ResultRow]) -> str:
    """Return a Markdown table."""
    lines = [
        ["Model", "Family", *(column.heading for column in _COLUMNS)],
        ["---", "---", *["---:"] * len(_COLUMNS)],
    ]
    for row in rows:
        cells = [column.format_cell(row) for column in _COLUMNS]
        if "errors" not in row:
            cells[0] = "not run"
        lines.append([f"`{row['name']}`", row["family"], *cells])
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def write_docs(rows: Sequence[ResultRow], baseline_name: str) -> None:
    """Replace the table in models.md, and leaderboard.svg."""
    page = _DOCS_DIRECTORY / "models.md"
    text = _TABLE_PATTERN.sub(lambda _: format_table(rows) + "\n", page.read_text("utf-8"), 1)
    page.write_text(text, "utf-8")
    _write_plot([row for row in rows if row.get("errors") and row.get("ms_per_key")], baseline_name)


def _write_plot(rows: Sequence[ResultRow], baseline_name: str) -> None:
    """Plot errors against time per key. A second panel magnifies the models near the baseline."""
    import matplotlib

    matplotlib.use("svg")
    matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "", "font.size": 9})
    from matplotlib import pyplot

    baseline_errors = next(row["errors"] for row in rows if row["name"] == baseline_name)
    detail_rows = [row for row in rows if abs(row["errors"] - baseline_errors) < _DETAIL_RANGE]
    families = dict.fromkeys(row["family"] for row in rows)
    figure, (overview, detail) = pyplot.subplots(2, figsize=(9, 11), height_ratios=(2, 3))
    panels = (overview, rows, "All models"), (detail, detail_rows, "Near the trigram")
    for axes, panel_rows, title in panels:
        for index, family in enumerate(families):
            family_rows = [row for row in panel_rows if row["family"] == family]
            xs, ys = ([row[key] for row in family_rows] for key in ("ms_per_key", "errors"))
            axes.scatter(xs, ys, 18, f"C{index}", label=family)
        axes.axhline(baseline_errors, color="grey", linewidth=0.5, linestyle="--")
        axes.set(xscale="log", xlabel="ms per key", ylabel="character errors, %", title=title)
        axes.xaxis.set_major_locator(matplotlib.ticker.LogLocator(subs=(1, 2, 5)))
        axes.xaxis.set_major_formatter("{x:g}")
        axes.xaxis.set_minor_formatter("")
        axes.margins(0.15, 0.06)
    overview.legend()
    figure.tight_layout()
    _label_points(overview, [row for row in rows if row not in detail_rows])
    _label_points(detail, detail_rows)
    figure.savefig(_DOCS_DIRECTORY / "leaderboard.svg", metadata={"Date": None, "Creator": None})


def _label_points(axes: Any, rows: Sequence[ResultRow]) -> None:
    """Put each name at the nearest offset where it overlaps no point and no other name."""
    from matplotlib.transforms import Bbox

    points = [(row["ms_per_key"], row["errors"]) for row in rows]
    occupied = [Bbox.from_bounds(x - 4, y - 4, 8, 8) for x, y in axes.transData.transform(points)]
    offsets = [(x, y) for dy in range(0, 70, 5) for y in (dy, -dy) for x in (8, -8, 30, -30)]
    for row, point in zip(rows, points, strict=True):
        for x, y in offsets:
            style = {"textcoords": "offset points", "va": "center", "fontsize": 8}
            style["ha"] = "left" if x > 0 else "right"
            trial_label = axes.annotate(row["name"], point, (x, y), **style)
            box = trial_label.get_window_extent()
            trial_label.remove()
            if axes.bbox.x0 < box.x0 < box.x1 < axes.bbox.x1 and not box.count_overlaps(occupied):
                break
        occupied.append(box)
        line_style = {"arrowstyle": "-", "linewidth": 0.3, "relpos": (x < 0, 0.5), "shrinkA": 0}
        axes.annotate(row["name"], point, (x, y), arrowprops=line_style, **style)
