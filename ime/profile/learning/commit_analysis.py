"""Turns one commit into a profile update, without changing any state."""

from collections.abc import Sequence
from typing import NamedTuple

from ime.decoder import Candidate, DecodedWord, Models
from ime.decoder.converter import MAX_CONTEXT_LENGTH
from ime.profile.learning import overrides
from ime.profile.learning.corrections import find_corrected_keys, find_differing_characters
from ime.profile.learning.count_deltas import compute_character_deltas, compute_ngram_deltas
from ime.profile.learning.new_words import (
    find_new_word_spans,
    get_unigram_log_prob,
    is_in_lexicon,
    join_words,
)
from ime.profile.learning.retention import FREQUENT_WORD_LOG_PROB
from ime.profile.learning.script_forms import FormChoice, HistoryChange, record_form_choices
from ime.profile.learning.state import ProfileState
from ime.profile.records import NgramKey, ProfileUpdate, UserWord
from ime.rerank.nbest_list import NBestList
from ime_ext.core.hashing import hash_words
from ime_ext.core.text import LATIN_TOKEN, SYMBOL_TOKEN, is_all_hanzi, normalise_text
from ime_ext.decoder.lexicon import Lexicon
from ime_ext.ngram.segmenter import segment_text


class CommitAnalysis(NamedTuple):
    update: ProfileUpdate
    inverse: ProfileUpdate  # undoes all of `update` except its counts
    corrected_keys: set[NgramKey]  # the keys in `update.ngrams` to save at once
    frequent_keys: list[NgramKey]  # the unigrams above `FREQUENT_WORD_LOG_PROB`
    history: list[str]  # the words of the context, after `LINE_START`
    words: list[str]  # the committed text, as the n-gram model segments it


def analyse_commit(
    state: ProfileState,
    models: Models,
    context: str,
    selections: Sequence[Candidate],
    missed: bool,
    keys: str,
    forms: Sequence[FormChoice] = (),
) -> CommitAnalysis | None:
    """Return what a commit teaches, or None if nothing. See `Learner.learn_commit`."""
    text = "".join(selection.text for selection in selections)
    is_short = (
        len(selections) == 1 and len(text) <= overrides.MAX_SELECTION_LENGTH and is_all_hanzi(text)
    )
    # Dates, symbols and phrases have no words. They are learned only if they could be one word.
    if not is_short and not any(selection.words for selection in selections):
        return None
    counted_text = "".join(
        selection.text if selection.words or is_short else SYMBOL_TOKEN for selection in selections
    )
    words = segment_text(models.ngram, normalise_text(counted_text))
    if not words:
        return None
    context_words = models.context_segmenter.segment(context[-MAX_CONTEXT_LENGTH:])
    history = [overrides.LINE_START, *context_words]
    nbest = selections[0].nbest
    if nbest is not None and nbest.keys != keys:
        nbest = None
    ranking = nbest.ranking if nbest is not None else []

    lexicons = (models.lexicon, *state.lexicons)
    segmentations: list[list[str]] = [words]
    assembled_words: list[UserWord] = []
    if all(selection.words for selection in selections):
        decoded = [word for selection in selections for word in selection.words]
        tokens = [_get_counted_token(word, lexicons) for word in decoded]
        segmentations.append(tokens)
        for span in find_new_word_spans(models.ngram, selections) if missed else ():
            assembled_words.append(word := join_words(decoded[span]))
            segmentations.append([*tokens[: span.start], word.text, *tokens[span.stop :]])
    new_words = [
        word
        for word in assembled_words
        if not is_in_lexicon(word.text, word.reading.split(), lexicons)
    ]
    clock = state.get_clock()
    deltas = compute_ngram_deltas(history, segmentations, clock)
    character_deltas = compute_character_deltas(counted_text, ranking, clock + len(words))
    deltas += [delta.to_ngram_delta() for delta in character_deltas]

    all_words = list({word for segmentation in segmentations for word in segmentation})
    word_hashes = dict(zip(all_words, hash_words(all_words), strict=True))
    frequent_keys = [
        (0, 0, word_hash)
        for word, word_hash in word_hashes.items()
        if get_unigram_log_prob(models.ngram, word) > FREQUENT_WORD_LOG_PROB
    ]
    # Typing a demoted word ends its demotion, which is saved like a correction.
    restored_words = {
        word: word_hash
        for word, word_hash in word_hashes.items()
        if word_hash in state.entries.demoted_words
    }
    corrected_words, corrected_characters = set(restored_words), set[str]()
    if missed:
        top_text = ranking[0][1].text if ranking else ""
        inserted = find_differing_characters(text, top_text)
        inserted.update(*(word.text for word in assembled_words))
        corrected_words.update(word for word in all_words if not inserted.isdisjoint(word))
        corrected_characters = inserted | find_differing_characters(top_text, text)
    corrected_keys = find_corrected_keys(deltas, corrected_words, corrected_characters)

    old_history = new_history = overrides.get_selection_history(state.entries, keys, context)
    if is_short and keys:
        new_history = overrides.record_selection(old_history, text, missed)
    changes = list(record_form_choices(state.entries, forms))
    if new_history != old_history:
        changes.append(HistoryChange(old_history, new_history))
    statistics = _compute_statistics(nbest, text, missed)
    update = ProfileUpdate(
        deltas,
        new_words,
        selections=[change.new for change in changes],
        statistics=statistics,
    )
    inverse = ProfileUpdate(
        retracted_words=new_words,
        selections=[change.old for change in changes],
        demoted_words=list(restored_words.values()),
        statistics={name: -increment for name, increment in statistics.items()},
    )
    return CommitAnalysis(update, inverse, corrected_keys, frequent_keys, history, words)


def _get_counted_token(word: DecodedWord, lexicons: Sequence[Lexicon]) -> str:
    """Latin text that no lexicon lists may be a secret, so not even its hash is counted."""
    if word.text.isascii() and not is_in_lexicon(word.text, word.reading, lexicons):
        return LATIN_TOKEN
    return word.text


def _compute_statistics(nbest: NBestList | None, text: str, missed: bool) -> dict[str, int]:
    """Return the increments to the counters that `ProfileSummary` describes."""
    statistics = {"commits": 1, "missed": int(missed), "characters": len(text)}
    if nbest is not None and nbest.ranking:
        is_top_without_profile = nbest.get_unadapted_top_text() == text
        statistics["reviewed"] = 1
        statistics["saved"] = int(not is_top_without_profile and not missed)
        statistics["spoiled"] = int(is_top_without_profile and missed)
    return statistics
