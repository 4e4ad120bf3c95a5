"""Computes the changes to the n-gram counts and character biases that a committed text causes."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from ime.profile.records import TOTAL_KEY, NgramDelta, NgramKey, ProfileUpdate, UserWord
from ime.rerank.nbest_list import Ranking
from ime_ext.adaptation.character_bias import ANY_POSITION, FIRST_POSITION, SINGLE_CHARACTER_WORD
from ime_ext.core.hashing import hash_words
from ime_ext.core.text import is_all_hanzi

_RESIDUAL_STEP = 1 / 8  # multiples are exact in any float type, and most residuals round to 0


class CharacterDelta(NamedTuple):
    """A change to the bias of one character in one position class."""

    position_class: int
    character: str
    residual: float  # occurrences in the committed text, minus those expected under the n-best
    last_used: int | None

    def to_ngram_delta(self) -> NgramDelta:
        """Return the encoding that ime_ext/adaptation/character_bias.pyx reads."""
        key = 0, self.position_class, hash_words([self.character])[0]
        return NgramDelta(key, max(self.residual, 0), max(-self.residual, 0), self.last_used)


def compute_ngram_deltas(
    history: Sequence[str], segmentations: Sequence[Sequence[str]], clock: int
) -> list[NgramDelta]:
    """Count the n-grams of one text that follows the words `history`.

    An n-gram gets its highest count in any of the `segmentations` of the text. The word clock
    advances from `clock` by the length of the first segmentation.
    """
    counts: Counter[NgramKey] = Counter()
    for words in segmentations:
        hashes = [0, 0, *hash_words([*history[-2:], *words])][-len(words) - 2 :]
        counts |= Counter(
            key
            for first, second, third in zip(hashes, hashes[1:], hashes[2:], strict=False)
            for key in {(0, 0, third), (0, second, third), (first, second, third)}
        )
    context_counts: Counter[NgramKey] = Counter()
    for (first, second, _), count in counts.items():
        context_counts[0, first, second] += count
    new_clock = clock + len(segmentations[0])
    return [
        NgramDelta(
            key,
            counts[key],
            context_counts[key],
            new_clock if key == TOTAL_KEY or (key[1] == 0 and key in counts) else None,
        )
        for key in counts | context_counts
    ]


def compute_character_deltas(text: str, ranking: Ranking, clock: int) -> list[CharacterDelta]:
    """Mark the hanzi of `text` as used at `clock`, and compute residuals against `ranking`.

    `ranking` is the n-best that the user saw; if it is empty, all residuals are 0.
    """
    odds = [(math.exp(score - ranking[0][0]), hypothesis) for score, hypothesis in ranking]
    total_odds = sum(value for value, _ in odds)
    weighted = [(-value / total_odds, hypothesis) for value, hypothesis in odds]
    residuals = {
        (ANY_POSITION, character): float(text.count(character)) if ranking else 0.0
        for character in text
    }
    for weight, hypothesis in weighted:
        for character in hypothesis.text:
            key = ANY_POSITION, character
            residuals[key] = residuals.get(key, 0) + weight
    # The other position classes need the segmentation of `text`, which only a hypothesis has.
    committed = next((hypothesis for _, hypothesis in ranking if hypothesis.text == text), None)
    for weight, hypothesis in [(1.0, committed), *weighted] if committed else ():
        keys = [(FIRST_POSITION, hypothesis.text[0])]
        keys += [(SINGLE_CHARACTER_WORD, word) for word in hypothesis.single_character_words]
        for key in keys:
            residuals[key] = residuals.get(key, 0) + weight
    deltas = []
    for (position_class, character), residual in residuals.items():
        rounded = round(residual / _RESIDUAL_STEP) * _RESIDUAL_STEP
        is_used = position_class == ANY_POSITION and character in text
        if is_all_hanzi(character) and (rounded or is_used):
            last_used = clock if is_used else None
            deltas.append(CharacterDelta(position_class, character, rounded, last_used))
    return deltas


def make_add_word_update(word: UserWord, clock: int) -> ProfileUpdate:
    """Return the update that adds `word` and counts it as typed once, after word clock `clock`."""
    return ProfileUpdate(compute_ngram_deltas((), [[word.text]], clock), [word])
