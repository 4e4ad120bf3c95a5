"""Lays out a page of candidates on one terminal row, or on one row each."""

from functools import lru_cache
from typing import TYPE_CHECKING, Literal, NamedTuple

from ime.frontends.display_text import (
    escape_controls,
    get_display_width,
    truncate_start,
)

if TYPE_CHECKING:
    from ime.composition.view import View
    from ime.decoder import Candidate
    from ime.session import Session

MODE_LABELS = {"chinese": "中", "english": "EN"}
_LABELS = [f"{digit} " for digit in "1234567890"]
_ARROWS_WIDTH = 2  # cells reserved for "<>"


class BarSegment(NamedTuple):
    """A part of the bar. `role` selects its style."""

    role: Literal["candidate", "highlighted", "arrows"]
    text: str


def fit_page_to_bar(session: Session, width: int) -> None:
    """Limit the pages of `session` to the candidates that `lay_out_bar` shows in `width` cells."""
    session.set_page_width(max(width - _ARROWS_WIDTH, 1), _measure_entry)


def fit_page_to_column(session: Session, height: int) -> None:
    """Limit the pages of `session` to `height` rows of `lay_out_column`. 0 means no limit."""
    session.set_page_width(height, lambda _: 1)


def lay_out_column(view: View, width: int) -> list[list[BarSegment]]:
    """Return one row per candidate, all of one width, which is at most `width` cells.

    The first row ends in `<` if there is a previous page, and the last in `>` if there is a next.
    A candidate that is too wide loses its start.
    """
    if not view.candidates or width <= _ARROWS_WIDTH:
        return []
    entries = [_truncate_entry(view, i, width - _ARROWS_WIDTH) for i in range(len(view.candidates))]
    entry_width = max(map(get_display_width, entries))
    rows = []
    for index, entry in enumerate(entries):
        text = entry + " " * (entry_width - get_display_width(entry))
        arrows = "<" if index == 0 and view.page else " "
        arrows += ">" if index == len(entries) - 1 and view.has_next_page else " "
        segment = BarSegment("highlighted" if index == view.highlighted else "candidate", text)
        rows.append([segment, BarSegment("arrows", arrows)])
    return rows


def lay_out_bar(view: View, width: int) -> list[BarSegment]:
    """Return segments that take at most `width` cells and contain no control characters.

    The bar shows as many whole candidates as fit, always including the highlighted one, and `<` or
    `>` if there are more. A highlighted candidate that is wider than the bar loses its start.
    """
    if not view.candidates or width <= 0:
        return []
    bodies = [_format_body(candidate.text, candidate.comment) for candidate in view.candidates]
    label_width = len(_format_label(view, 0))
    entry_widths = [1 + label_width + body_width for _, body_width in bodies]
    visible_range = _find_visible_range(view.highlighted, entry_widths, width - _ARROWS_WIDTH)
    if not visible_range:
        label = _format_label(view, view.highlighted)[:width]
        text = escape_controls(view.candidates[view.highlighted].text)
        return [BarSegment("highlighted", label + truncate_start(text, width - len(label)))]
    segments = [
        BarSegment(
            "highlighted" if index == view.highlighted else "candidate",
            f" {_format_label(view, index)}{bodies[index][0]}",
        )
        for index in visible_range
    ]
    arrows = "<" if view.page or visible_range.start else ""
    arrows += ">" if view.has_next_page or visible_range.stop < len(bodies) else ""
    return [*segments, BarSegment("arrows", arrows)] if arrows else segments


def format_candidate(view: View, index: int) -> str:
    """Return candidate `index` of the page with its label, its comment and a space on each side."""
    candidate = view.candidates[index]
    return f" {_format_label(view, index)}{_format_body(candidate.text, candidate.comment)[0]}"


def _measure_entry(candidate: Candidate) -> int:
    """Return the cells of `format_candidate` with a label."""
    return len(" 1 ") + _format_body(candidate.text, candidate.comment)[1]


@lru_cache(maxsize=32)  # a candidate is measured for its page, and then laid out
def _format_body(text: str, comment: str) -> tuple[str, int]:
    """Return what follows a candidate's label, and its width."""
    body = escape_controls(f"{text} {comment} " if comment else f"{text} ")
    return body, get_display_width(body)


def _truncate_entry(view: View, index: int, width: int) -> str:
    entry = format_candidate(view, index)
    if get_display_width(entry) <= width:
        return entry
    label = f" {_format_label(view, index)}"[:width]
    return label + truncate_start(escape_controls(view.candidates[index].text), width - len(label))


def _format_label(view: View, index: int) -> str:
    return _LABELS[index % len(_LABELS)] if view.numbered else ""


def _find_visible_range(highlighted_index: int, widths: list[int], max_width: int) -> range:
    """Split the page into groups that fit `max_width`, and return that of `highlighted_index`.

    The groups do not depend on the highlight, so the bar does not shift while it moves within one.
    The range is empty if the highlighted candidate does not fit.
    """
    start = used_width = 0
    for index, width in enumerate(widths):
        if used_width + width > max_width:
            if index > highlighted_index:
                return range(start, index) if used_width <= max_width else range(0)
            start, used_width = index, 0
        used_width += width
    return range(start, len(widths)) if used_width <= max_width else range(0)
