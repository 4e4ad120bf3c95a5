"""Renders the status row of `ime run` as text with SGR escape sequences.

A row is at most `columns - 1` cells wide, because writing the last column can wrap the line.
"""

from ime.composition.view import View
from ime.frontends.candidate_bar import MODE_LABELS, format_candidate, lay_out_bar
from ime.frontends.display_text import (
    escape_controls,
    get_display_width,
    truncate_end,
    truncate_start,
)

# Reverse video, underline, bold and faint are legible in any palette.
_SGR_BY_ROLE = {"mode": "7", "preedit": "4", "highlighted": "1;7", "hint": "2"}
_MIN_COLUMNS_FOR_MODE_LABEL = 40  # in a narrower terminal, candidates replace the label


def render_view_row(view: View, hint: str, columns: int) -> str:
    """Render the mode, then the notice, or else the preedit and candidates, or else `hint`."""
    mode_label = f" {MODE_LABELS[view.mode]} "
    if view.notice or not (view.preedit or view.candidates):
        return render_message_row(mode_label, view.notice or hint, columns, is_hint=not view.notice)
    segments = [("mode", mode_label), ("", " ")] if columns >= _MIN_COLUMNS_FOR_MODE_LABEL else []
    free_width = columns - 1 - sum(get_display_width(text) for _, text in segments)
    preedit = _format_preedit(view, free_width)
    bar = lay_out_bar(view, free_width - get_display_width(preedit) - 1)
    return _apply_styles([*segments, ("preedit", preedit), ("", " "), *bar])


def get_bar_width(view: View, columns: int) -> int:
    """Return the cells that the candidates of `view` get at least, whichever is highlighted."""
    label_width = get_display_width(f" {MODE_LABELS[view.mode]}  ")
    free_width = columns - 1 - (label_width if columns >= _MIN_COLUMNS_FOR_MODE_LABEL else 0)
    preedit_width = get_display_width(view.preedit) + (view.cursor < len(view.preedit))
    return free_width - min(preedit_width, free_width // 2) - 1


def render_message_row(label: str, message: str, columns: int, is_hint: bool = False) -> str:
    """Render `label` in reverse video and then `message`, which is faint if `is_hint`."""
    label = truncate_end(label, columns - 1)
    message = truncate_end(f" {escape_controls(message)}", columns - 1 - get_display_width(label))
    return _apply_styles([("mode", label), ("hint" if is_hint else "", message)])


def _format_preedit(view: View, free_width: int) -> str:
    """Return the preedit around its cursor, which is shown as `|` unless it is at the end.

    It gets between a fifth and a half of `free_width`, depending on the highlighted candidate.
    """
    preedit = view.preedit
    if view.cursor < len(preedit):
        preedit = f"{preedit[: view.cursor]}|{preedit[view.cursor :]}"
    min_bar_width = 0
    if view.candidates:
        min_bar_width = get_display_width(format_candidate(view, view.highlighted)) + len(" <>")
    max_width = max(min(free_width // 2, free_width - min_bar_width), free_width // 5)
    end = view.cursor + max(max_width // 2, 1)
    return truncate_start(escape_controls(preedit[:end]), max_width)


def _apply_styles(segments: list[tuple[str, str]]) -> str:
    """Join (role, text) pairs, wrapping each text in the SGR sequence of its role."""
    return "".join(
        f"\x1b[{_SGR_BY_ROLE[role]}m{text}\x1b[m" if role in _SGR_BY_ROLE else text
        for role, text in segments
    )
