"""What the frameworks draw: the preedit, the candidate window and the switches of the panel."""

from typing import TypedDict

from ime.composition.view import View
from ime.session import Session


class PanelCandidate(TypedDict):
    label: str  # the digit that selects it, or ""
    text: str  # followed by its comment, if any


class Panel(TypedDict):
    preedit: str  # as typed, because the frameworks commit it verbatim when the focus is lost
    cursor: int  # in characters of `preedit`
    auxiliary: str  # the row above the candidates: a notice, or the keys split into syllables
    candidates: list[PanelCandidate]  # the current page
    highlighted: int
    page_size: int
    has_previous_page: bool
    has_next_page: bool
    is_vertical: bool


class Switch(TypedDict):
    name: str  # "mode", "punctuation" or "script"
    symbol: str  # a short form of the current value
    label: str


class Update(TypedDict, total=False):
    """The response to an event. Apply its entries in this order. An absent one changes nothing."""

    delete_count: int  # characters to delete before the cursor
    commit: str
    panel: Panel
    switches: list[Switch]  # the mode first
    handled: bool  # whether the key is withheld from the application


EMPTY_PANEL = Panel(
    preedit="",
    cursor=0,
    auxiliary="",
    candidates=[],
    highlighted=0,
    page_size=1,
    has_previous_page=False,
    has_next_page=False,
    is_vertical=False,
)


def build_panel(session: Session, view: View) -> Panel:
    if not (view.preedit or view.candidates or view.notice):
        return EMPTY_PANEL
    preedit, cursor = session.get_literal_preedit()
    candidates = [
        PanelCandidate(
            label=str((index + 1) % 10) if view.numbered else "",
            text=f"{candidate.text} {candidate.comment}" if candidate.comment else candidate.text,
        )
        for index, candidate in enumerate(view.candidates)
    ]
    return Panel(
        preedit=preedit,
        cursor=cursor,
        auxiliary=view.notice or _mark_cursor(view.preedit, view.cursor),
        candidates=candidates,
        highlighted=view.highlighted,
        page_size=session.config.page_size,
        has_previous_page=view.page > 0,
        has_next_page=view.has_next_page,
        is_vertical=session.config.vertical,
    )


def _mark_cursor(text: str, index: int) -> str:
    """Show a cursor that is not at the end. Some applications draw none in the inline preedit."""
    return f"{text[:index]}|{text[index:]}" if index < len(text) else text


def build_switches(session: Session) -> list[Switch]:
    return [
        Switch(name="mode", symbol="中", label="中文")
        if session.mode == "chinese"
        else Switch(name="mode", symbol="英", label="英文"),
        Switch(name="punctuation", symbol="，。", label="中文标点")
        if session.punctuation == "chinese"
        else Switch(name="punctuation", symbol=",.", label="英文标点"),
        Switch(name="script", symbol="简", label="简体")
        if session.script == "simplified"
        else Switch(name="script", symbol="繁", label="繁體"),
    ]
