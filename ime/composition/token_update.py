"""Learns a token that the user selected from the buffer's identifiers.

A token that was merely typed is never learned, because it may be a password.
"""

import re
from typing import override

from ime.composition.composer import Composer
from ime.composition.pending_update import PendingUpdate
from ime.profile.records import UserWord
from ime.rewriters.latin_vocabulary import get_token_reading

# Short, with at most two digits: the shape of a name, and not of a key, a hash or a number.
_LEARNABLE_PATTERN = r"(?=.{2,24}\Z)[A-Za-z](?:[A-Za-z._+#-]*\d){0,2}[A-Za-z._+#-]*"


class TokenUpdate(PendingUpdate):
    """Adds one token to the user's learned words."""

    def __init__(self, composer: Composer, token: str) -> None:
        super().__init__(composer.generator, "", "", (), missed=True)
        self._word = UserWord(token, " ".join(get_token_reading(token)), added=False)

    @override
    def _apply(self) -> None:
        self._learner.learn_token(self._word)


def create_token_update(composer: Composer) -> TokenUpdate | None:
    """Return the update for a completed composition that selected an identifier, or None."""
    selection, *other_selections = composer.preedit.selections
    if other_selections or selection.is_first_choice or selection.candidate.words:
        return None
    token, vocabulary = selection.candidate.text.strip(), composer.generator.vocabulary
    is_learnable = (
        token != selection.consumed_keys
        and re.fullmatch(_LEARNABLE_PATTERN, token, re.ASCII)
        and token in vocabulary.list_buffer_words(token, composer.context)
        and token not in vocabulary.list_spellings(token)
    )
    return TokenUpdate(composer, token) if is_learnable else None
