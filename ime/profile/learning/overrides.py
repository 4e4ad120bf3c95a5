"""The ranking stage after the models: character biases, names, demotions, pins and selections."""

from operator import itemgetter
from typing import NamedTuple

from ime.profile.learning.state import DEMOTION_PENALTY
from ime.profile.learning.user_entries import UserEntries
from ime.profile.records import SelectionHistory
from ime.rerank.nbest_list import Ranking
from ime_ext.adaptation.character_bias import CharacterBiasModel
from ime_ext.adaptation.ngram_counts import NgramCountTable
from ime_ext.core.hashing import hash_words
from ime_ext.core.text import normalise_text
from ime_ext.ngram.table import NgramTable

LINE_START = "\n"  # the word before the first word of a line
MAX_SELECTION_LENGTH = 4  # characters; a history of longer selections would be a log of sentences
_NAME_LENGTH = 3  # characters in a typical surname and given name
# Nats. The first ranking pass ignores the context's characters, and often prunes a rare name from
# it before the later passes can reward them.
_CONTEXT_NAME_BONUS = 5.0


class FixedCandidate(NamedTuple):
    """A text to insert into the candidate list, whatever its score."""

    position: int  # from 0
    text: str


def create_character_bias_model(ngram: NgramTable, counts: NgramCountTable) -> CharacterBiasModel:
    return CharacterBiasModel(
        ngram,
        counts,
        recency_weight=0.31,
        recency_scale=0.4,
        residual_weight=0.25,
        position_weight=0.4,
    )


def apply_demotions(ranking: Ranking, demoted_words: frozenset[int]) -> Ranking:
    """Penalise the hypotheses that spell a demoted word as several words, and sort again.

    The cache language model has already penalised the word itself.
    """
    hashes = hash_words([hypothesis.text for _, hypothesis in ranking])
    rescored = []
    for (score, hypothesis), text_hash in zip(ranking, hashes, strict=True):
        is_respelled = text_hash in demoted_words and hypothesis.word_count > 1
        rescored.append((score - DEMOTION_PENALTY * is_respelled, hypothesis))
    return sorted(rescored, key=itemgetter(0), reverse=True)


def apply_context_names(ranking: Ranking, context: str, name_weight: float) -> Ranking:
    """Add `name_weight` to hypotheses that replace the top one's name with a text from `context`.

    The ranker gives that weight only to names from the name model, which lacks rare characters.
    A text of a full name's length gets `_CONTEXT_NAME_BONUS` too.
    """
    top = ranking[0][1]
    bonus = name_weight + _CONTEXT_NAME_BONUS * (len(top.text) >= _NAME_LENGTH)
    rescored = []
    for score, hypothesis in ranking:
        is_context_name = hypothesis.name_count < top.name_count and _is_difference_in_context(
            hypothesis.text, top.text, context
        )
        rescored.append((score + bonus * is_context_name, hypothesis))
    return sorted(rescored, key=itemgetter(0), reverse=True)


def _is_difference_in_context(text: str, top_text: str, context: str) -> bool:
    """Return whether the texts differ in one name-sized span, and `context` has only `text`'s."""
    return len(text) == len(top_text) and any(
        text[start : start + _NAME_LENGTH] in context
        and top_text[start : start + _NAME_LENGTH] not in context
        and text[:start] == top_text[:start]
        and text[start + _NAME_LENGTH :] == top_text[start + _NAME_LENGTH :]
        for start in range(max(len(text) - _NAME_LENGTH, 0) + 1)
    )


def get_fixed_candidates(entries: UserEntries, keys: str, context: str) -> list[FixedCandidate]:
    """Return the pins for `keys`, newest first, and then the selection promoted after `context`."""
    fixed = [FixedCandidate(pin.position, pin.text) for pin in entries.phrases.get(keys, ())]
    if keys in entries.selections:
        history = get_selection_history(entries, keys, context)
        if history.promoted_text:
            fixed.append(FixedCandidate(0, history.promoted_text))
    return fixed


def get_selection_history(entries: UserEntries, keys: str, context: str) -> SelectionHistory:
    """Return the history of `keys` after the last character of `context`. It may be empty."""
    previous_character = normalise_text(context[-8:])[-1:] or LINE_START
    history = entries.selections.get(keys, {}).get(previous_character)
    return history or SelectionHistory(keys, previous_character)


def record_selection(history: SelectionHistory, text: str, missed: bool) -> SelectionHistory:
    """Return `history` after `text` was committed. `missed` means that it was not listed first.

    A text is promoted when it is selected twice in a row, so one stray selection changes nothing.
    Only the first of the two must be `missed`, since the counts may already list the text first.
    """
    if text == history.pending_text:
        return history._replace(promoted_text=text, pending_text="")
    return history._replace(pending_text=text if missed and text != history.promoted_text else "")
