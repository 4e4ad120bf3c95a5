"""The traditional forms that the user prefers, such as 台灣 to 臺灣.

Each is stored as a `SelectionHistory` whose keys name the script and whose `previous_character` is
the simplified word. It is therefore saved, merged and forgotten like any other selection.
"""

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from ime.profile.learning.overrides import MAX_SELECTION_LENGTH, record_selection
from ime.profile.learning.user_entries import UserEntries
from ime.profile.records import SCRIPT_KEYS_PREFIX, SelectionHistory
from ime_ext.core.text import is_all_hanzi


class FormChoice(NamedTuple):
    """The form in which the user committed a word."""

    script: str
    word: str  # in simplified characters
    form: str
    is_correction: bool  # another form was listed before it

    @property
    def is_storable(self) -> bool:
        return len(self.word) == len(self.form) <= MAX_SELECTION_LENGTH and is_all_hanzi(self.form)


class HistoryChange(NamedTuple):
    old: SelectionHistory
    new: SelectionHistory


def get_form_histories(entries: UserEntries, script: str) -> Mapping[str, SelectionHistory]:
    """Return the histories by simplified word. A `promoted_text` is the preferred form."""
    return entries.selections.get(SCRIPT_KEYS_PREFIX + script, {})


def record_form_choices(
    entries: UserEntries, choices: Iterable[FormChoice], is_explicit: bool = False
) -> Iterator[HistoryChange]:
    """Yield the histories that `choices` change, without modifying `entries`.

    One correction sets the form of a word. The forms of a single character usually differ in
    meaning, so it takes two in a row, unless the choice `is_explicit`, as a pin is.
    """
    for choice in choices:
        empty = SelectionHistory(SCRIPT_KEYS_PREFIX + choice.script, choice.word)
        old = get_form_histories(entries, choice.script).get(choice.word, empty)
        if choice.is_correction and (is_explicit or len(choice.word) > 1):
            new = empty._replace(promoted_text=choice.form)
        else:
            new = record_selection(old, choice.form, choice.is_correction)
        if new != old and choice.is_storable:
            yield HistoryChange(old, new)
