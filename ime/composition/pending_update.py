"""The profile update for one commit, which a host can delay, drop or revert."""

from collections.abc import Sequence
from typing import Literal

from ime.composition.candidate_generator import CandidateGenerator
from ime.composition.preedit import Preedit, is_pinyin_input
from ime.decoder import Candidate
from ime.rewriters.base import replace_text
from ime.rewriters.script import list_form_choices
from ime_ext.core.text import is_all_hanzi


class PendingUpdate:
    """The profile is not changed until `learn` is called."""

    def __init__(
        self,
        generator: CandidateGenerator,
        context: str,
        keys: str,
        selections: Sequence[Candidate],
        missed: bool,
    ) -> None:
        """`selections` were committed for `keys` after the text `context`.

        Each carries the n-best list that was shown with it. `missed` is true if the first
        candidate alone was not what the user committed.
        """
        self._learner = generator.learner
        self._context = generator.to_model_text(context)
        self._selections = [restore_decoded_text(generator, each) for each in selections]
        self._keys = keys if is_pinyin_input(keys) else ""
        self._missed = missed
        self._forms = list_form_choices(selections, generator.script)
        self._status: Literal["pending", "learned", "reverted"] = "pending"

    def learn(self) -> None:
        """Apply the update. Does nothing if it has been applied or reverted already."""
        if self._status == "pending":
            self._status = "learned"
            self._apply()

    def revert(self) -> None:
        """Undo the update, or cancel it if it is pending. It must be the session's latest one."""
        if self._status == "learned":
            self._learner.revert_commit()
        self._status = "reverted"

    def _apply(self) -> None:
        self._learner.learn_commit(
            self._context, self._selections, self._missed, self._keys, self._forms
        )


def create_pending_update(
    generator: CandidateGenerator, context: str, preedit: Preedit
) -> PendingUpdate | None:
    """Return the update for a completed pinyin `preedit` that follows the text `context`.

    Returns None if there is nothing to learn, as from unconverted letters, dates and symbols.
    """
    candidates = [selection.candidate for selection in preedit.selections]
    if not (any(each.words for each in candidates) or is_all_hanzi(preedit.selected_text)):
        return None
    missed = len(candidates) > 1 or not preedit.selections[0].is_first_choice
    return PendingUpdate(generator, context, preedit.all_keys, candidates, missed)


def restore_decoded_text(generator: CandidateGenerator, candidate: Candidate) -> Candidate:
    """Return `candidate` without the spaces and the script conversion that rewriters applied."""
    decoded_text = "".join(word.text for word in candidate.words)
    return replace_text(candidate, decoded_text or generator.to_model_text(candidate.text))
