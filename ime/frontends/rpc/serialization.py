"""The JSON form of views and candidates."""

from operator import attrgetter

from ime.composition.view import View
from ime.decoder import Candidate
from ime.frontends.candidate_bar import lay_out_bar, lay_out_column
from ime.frontends.display_text import (
    escape_controls,
    get_display_width,
    truncate_end,
    truncate_start,
)
from ime.frontends.jsonrpc import JsonObject

_PREEDIT_MARGIN_CELLS = 3  # a leading space, and the character under the cursor
_get_view_fields = attrgetter(*View.__slots__)


def serialize_candidate(candidate: Candidate) -> JsonObject:
    return {
        "text": candidate.text,
        "consumed": candidate.consumed,
        "pinyin": candidate.pinyin,
        "comment": candidate.comment,
    }


def serialize_view(view: View, width: int = 0, is_vertical: bool = False) -> JsonObject:
    """Return the fields of `view`. A positive `width`, in terminal cells, adds laid-out rows."""
    result = dict(zip(View.__slots__, _get_view_fields(view), strict=True))
    result["candidates"] = list(map(serialize_candidate, view.candidates))
    result["notice"] = view.notice or ""
    if width > 0:
        result["preedit_row"] = _lay_out_preedit(view, width)
        result["candidate_row"] = lay_out_bar(view, width)
        if is_vertical:
            result["candidate_rows"] = lay_out_column(view, width)
    return result


def _lay_out_preedit(view: View, width: int) -> list[tuple[str, str]]:
    """Return (role, text) pairs for the part of the preedit around the cursor that fits `width`."""
    if not view.preedit:
        return []
    text, cursor, text_width = view.preedit, view.cursor, width - _PREEDIT_MARGIN_CELLS
    before = truncate_start(escape_controls(text[:cursor]), text_width)
    pieces = [("preedit", f" {before}"), ("cursor", text[cursor : cursor + 1] or " ")]
    if after := text[cursor + 1 :]:
        after = truncate_end(escape_controls(after), text_width - get_display_width(before))
    return [*pieces, ("preedit", after)] if after else pieces
