"""Lays out the editor's bottom row."""

from functools import lru_cache

from ime.frontends.candidate_bar import MODE_LABELS
from ime.frontends.display_text import (
    count_fitting_characters,
    escape_controls,
    get_display_width,
    truncate_start,
)
from ime.frontends.screen_runs import RowCells, build_row
from ime.translation import translate


@lru_cache(maxsize=1)  # most keys change no argument
def build_status_line(
    width: int,
    mode: str,
    file_name: str | None,
    has_unsaved_changes: bool,
    message: str,
    hints: tuple[str, ...],
) -> RowCells:
    """Put the mode and the file name on the left, and `message` or else `hints` on the right."""
    file_name = translate("(no file)") if file_name is None else escape_controls(file_name)
    mode_label = f" {MODE_LABELS[mode]} "
    unsaved_marker = " *" if has_unsaved_changes else ""
    left_text = f" {truncate_start(file_name, width // 3)}{unsaved_marker}"
    free_width = width - get_display_width(mode_label + left_text) - 1
    while hints and get_display_width("  ".join(hints)) >= free_width:
        hints = hints[:-1]
    message = message and translate(message)
    right_text = truncate_start(escape_controls(message), free_width - 1) or "  ".join(hints)
    padding = " " * (free_width - get_display_width(right_text))
    line = f"{mode_label}{left_text}{padding}{right_text} "
    line = line[: count_fitting_characters(line, width)]
    return build_row([("bold", line[: len(mode_label)]), ("reverse", line[len(mode_label) :])])
