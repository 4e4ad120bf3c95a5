"""The key actions that edit the user's dictionary.

Each takes the highlighted candidate, and returns a notice of what it did or why it could not.
"""

from collections.abc import Callable

from ime.composition.composer import Composer
from ime.composition.pending_update import restore_decoded_text
from ime.decoder import Candidate
from ime.rewriters.script import list_form_choices


def _pin_candidate(composer: Composer, candidate: Candidate) -> str:
    generator = composer.generator
    keys = composer.preedit.keys[candidate.start :][: candidate.consumed]
    refusal = generator.learner.pin_candidate(keys, restore_decoded_text(generator, candidate))
    generator.learner.set_script_forms(list_form_choices([candidate], generator.script))
    return refusal or f"Pinned {candidate.text} for {keys}"


def _forget_candidate(composer: Composer, candidate: Candidate) -> str:
    generator = composer.generator
    return generator.learner.forget_candidate(restore_decoded_text(generator, candidate))


def _add_word(composer: Composer, candidate: Candidate) -> str:
    """Add the selections made so far, followed by `candidate`, as one word."""
    generator, preedit = composer.generator, composer.preedit
    selections = [] if candidate.start else preedit.selections
    candidates = [*(selection.candidate for selection in selections), candidate]
    displayed_text = "".join(each.text for each in candidates)
    parts = [restore_decoded_text(generator, each) for each in candidates]
    if not all(part.words for part in parts):
        return f"{displayed_text} has no reading, so it cannot be a word"
    combined = Candidate(
        text="".join(part.text for part in parts),
        consumed=0,
        pinyin=" ".join(part.pinyin for part in parts),
        words=tuple(word for part in parts for word in part.words),
    )
    return generator.learner.add_word(combined) or f"Added {displayed_text}"


WORD_ACTIONS: dict[str, Callable[[Composer, Candidate], str]] = {
    "pin": _pin_candidate,
    "add": _add_word,
    "forget": _forget_candidate,
}
