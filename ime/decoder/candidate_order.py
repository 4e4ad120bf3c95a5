"""Orders the candidate list: hypotheses for all the keys, then single words for a prefix."""

from collections.abc import Iterator
from operator import attrgetter

from ime.rerank.nbest_list import Ranking
from ime_ext.decoder.nbest import Hypothesis
from ime_ext.decoder.prefix_candidates import get_completions, iter_prefix_candidates
from ime_ext.decoder.search import Decoder
from ime_ext.decoder.syllable_graph import CORRECTED

# Margins are in nats below the top hypothesis.
_MAX_ALTERNATIVE_SENTENCES = 2  # multi-word or typo-corrected hypotheses after the top one
_ALTERNATIVE_SENTENCE_MARGIN = 3.0
_UNCORRECTED_MARGIN = 12.0  # for the uncorrected hypothesis that follows a corrected top one
_INEXACT_PREFIX_MARGIN = 6.0  # for a prefix candidate that is abbreviated, corrected or Latin
_SYLLABLE_BONUS = 3.0  # nats per extra syllable of a prefix candidate, which saves selections
_MIN_COMPLETION_SYLLABLES = 3  # typed syllables, before a longer word is offered
_COMPLETION_MARGIN = 1.0
# Prefix candidates are computed on demand in growing batches: two pages, an LSP list, and all.
_PREFIX_BATCH_SIZES = (16, 48, 1 << 20)


def order_candidates(decoder: Decoder, ranking: Ranking) -> Iterator[Hypothesis]:
    """Yield the hypotheses to offer, lazily, in list order, and each text once.

    `ranking` must be for the decoder's current keys. The iterator is invalid once they change.
    """
    seen_texts = set()
    for hypothesis in _iter_with_duplicates(decoder, ranking):
        if hypothesis.text not in seen_texts:
            seen_texts.add(hypothesis.text)
            yield hypothesis


def _iter_with_duplicates(decoder: Decoder, ranking: Ranking) -> Iterator[Hypothesis]:
    if not ranking:
        return
    top_score, top = ranking[0]
    yield top

    if top.flags & CORRECTED:
        for score, hypothesis in ranking:
            if not hypothesis.flags & CORRECTED and score > top_score - _UNCORRECTED_MARGIN:
                yield hypothesis
                break

    completions = get_completions(decoder, _MIN_COMPLETION_SYLLABLES)
    completion = max(completions, key=attrgetter("score"), default=None)
    if completion and completion.score > top.score - _COMPLETION_MARGIN:
        yield completion

    # A single word is always listed if it has no correction and no flag that the top one lacks.
    excluded_flags = ~top.flags | CORRECTED
    sentence_count = 0
    for score, hypothesis in ranking[1:]:
        if hypothesis.word_count == 1 and not hypothesis.flags & excluded_flags:
            yield hypothesis
        elif (
            sentence_count < _MAX_ALTERNATIVE_SENTENCES
            and score > top_score - _ALTERNATIVE_SENTENCE_MARGIN
            and not hypothesis.reading_conflict_count
        ):
            sentence_count += 1
            yield hypothesis

    for size in _PREFIX_BATCH_SIZES:
        yield from iter_prefix_candidates(decoder, size, _INEXACT_PREFIX_MARGIN, _SYLLABLE_BONUS)
