"""A paged list of candidates with a highlight."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import islice

from ime.decoder import Candidate

_LABEL_CELLS = 4  # the label, and a space before it, after it and after the candidate


@dataclass(slots=True)
class CandidatePage:
    candidates: tuple[Candidate, ...]
    has_next_page: bool
    number: int  # from 0
    start: int  # the index of `candidates[0]` in the whole list


def measure_candidate(candidate: Candidate) -> int:
    """Return the terminal cells that ` 1 text comment ` takes."""
    from unicodedata import east_asian_width

    text = f"{candidate.text} {candidate.comment}" if candidate.comment else candidate.text
    return _LABEL_CELLS + len(text) + sum(east_asian_width(each) in "WF" for each in text)


@dataclass(slots=True)
class PageLayout:
    """The limits of a page. All the lists of a session share one, so a change applies at once."""

    max_count: int
    max_width: int = 0  # in the unit of `measure`; 0 means no limit
    measure: Callable[[Candidate], int] = measure_candidate

    def count_fitting(self, candidates: list[Candidate]) -> int:
        """Return how many of the leading `candidates` fit in `max_width`, but at least 1."""
        used_width = 0
        for count, candidate in enumerate(candidates):
            used_width += self.measure(candidate)
            if used_width > self.max_width:
                return max(count, 1)
        return max(len(candidates), 1)


class CandidateList:
    """Takes candidates from a lazy source only as far as they are requested."""

    __slots__ = ("_layout", "_loaded", "_source", "highlighted_index")

    def __init__(self, candidates: Iterable[Candidate], layout: PageLayout) -> None:
        self._loaded: list[Candidate] = []
        self._source = iter(candidates)
        self._layout = layout
        self.highlighted_index = 0  # in the whole list, not in the page

    def get_first(self, count: int) -> list[Candidate]:
        """Return the first `count` candidates, or all of them if there are fewer."""
        if count > len(self._loaded):
            self._loaded += islice(self._source, count - len(self._loaded))
        return self._loaded[:count]

    def get_candidate(self, index: int) -> Candidate | None:
        """Return the candidate at `index`, or None if `index` is out of range."""
        return self._loaded[index] if 0 <= index < len(self.get_first(index + 1)) else None

    def get_page(self, index: int | None = None) -> CandidatePage:
        """Return the page that has the candidate at `index`, by default the highlighted one."""
        layout = self._layout
        index = self.highlighted_index if index is None else index
        if layout.max_width:
            number, start, end = -1, 0, 0
            while end <= index:
                number, start = number + 1, end
                end += layout.count_fitting(self.get_first(start + layout.max_count)[start:])
        else:
            number = index // layout.max_count
            start = number * layout.max_count
            end = start + layout.max_count
        candidates = self.get_first(end + 1)
        return CandidatePage(tuple(candidates[start:end]), len(candidates) > end, number, start)

    def move_highlight(self, offset: int) -> None:
        """Move the highlight by `offset` candidates, unless that leaves the list."""
        if self.get_candidate(self.highlighted_index + offset):
            self.highlighted_index += offset

    def turn_page(self, is_forward: bool) -> None:
        """Highlight the first candidate of the next or the previous page, if there is one."""
        page = self.get_page()
        if is_forward and page.has_next_page:
            self.highlighted_index = page.start + len(page.candidates)
        elif not is_forward and page.start:
            self.highlighted_index = self.get_page(page.start - 1).start
