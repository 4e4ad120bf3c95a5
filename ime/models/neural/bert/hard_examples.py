"""Mines training examples by simulated typing: inputs whose best hypotheses have close scores."""

import re
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import NamedTuple

from ime.decoder import Converter, Models
from ime.files.bundled import get_bundled_path
from ime.models.neural.bert import keystrokes
from ime.pinyin.lexicon import iter_lexicon_entries
from ime.pinyin.syllable_trie import build_syllable_trie
from ime.rerank.bert_input import BERT_CONTEXT_LENGTH
from ime.rerank.bert_selection import select_competitors
from ime.training.segmentation import load_lexicon_segmenter
from ime_ext.core.text import is_all_hanzi
from ime_ext.ngram.segmenter import segment_text


class _InputForm(NamedTuple):
    is_whole_clause: bool
    type_syllables: keystrokes.TypingStyle


_CLAUSE = re.compile(r"(?<![一-鿿])([一-鿿]{2,20})[，。？！…～\n]")
_INPUT_FORMS = [  # sampled uniformly, so repetition sets the probabilities
    *[_InputForm(True, keystrokes.type_full_pinyin)] * 11,
    *[_InputForm(False, keystrokes.type_full_pinyin)] * 5,
    _InputForm(True, keystrokes.type_with_typo),
    _InputForm(False, keystrokes.type_initials),
    *[_InputForm(False, keystrokes.abbreviate_random_syllables)] * 2,
]
_MAX_PARTIAL_CLAUSE_WORDS = 3
_CONTEXT_LENGTHS = (0, 3, 5, 7, 10, BERT_CONTEXT_LENGTH)  # mostly short, which trains faster


@dataclass(frozen=True)
class TrainingExample:
    """Competing hypotheses for one input."""

    context: str
    texts: list[str]  # normalised and of equal length; the correct one is first
    scores: list[float]  # the decoder's, for each text
    clause_end_weight: float  # from 0 to 1: how likely the input is to end a clause


class ExampleMiner:
    """Decodes text with the n-gram model at `ngram_path`, which must not have seen that text."""

    def __init__(self, ngram_path: Path) -> None:
        models = Models(ngram_path, "none")
        self._exact_converter, self._typo_converter = (
            Converter(models, build_syllable_trie(slips=correct_typos, english=False))
            for correct_typos in (False, True)
        )
        self._segmenter = load_lexicon_segmenter(get_bundled_path("words.bin"))
        entries = iter_lexicon_entries(models.lexicon)
        # Each word's most probable reading comes last, and so is the one that is kept.
        self._readings = {
            entry.text: entry.reading
            for entry in sorted(entries, key=lambda entry: entry.pronunciation_log_prob)
        }

    def mine_example(self, text: str, rng: Random) -> TrainingExample | None:
        """Type the first clause of normalised `text` that has a full context, or some of its words.

        Returns None unless the correct text and at least one other hypothesis qualify for BERT.
        """
        clause = _CLAUSE.search(text, BERT_CONTEXT_LENGTH)
        if not clause:
            return None
        words, start = segment_text(self._segmenter, clause[1]), clause.start()
        form = rng.choice(_INPUT_FORMS)
        if not form.is_whole_clause:
            first = rng.randrange(len(words))
            start += len("".join(words[:first]))
            words = words[first : first + rng.randint(1, _MAX_PARTIAL_CLAUSE_WORDS)]
        if not all(word in self._readings for word in words):
            return None
        context = text[start - rng.choice(_CONTEXT_LENGTHS) : start].rpartition("\n\n")[2]
        has_typo = form.type_syllables is keystrokes.type_with_typo
        converter = self._typo_converter if has_typo else self._exact_converter
        converter.set_context(context)
        syllables = [syllable for word in words for syllable in self._readings[word]]
        nbest = converter.decode(form.type_syllables(syllables, rng))
        scores_by_text = {
            competitor: nbest.scores[index]
            for index, competitor in select_competitors(nbest.hypotheses, nbest.scores).items()
            if is_all_hanzi(competitor)
        }
        correct_text = "".join(words)
        if len(scores_by_text) < 2 or correct_text not in scores_by_text:
            return None
        texts = sorted(scores_by_text, key=lambda competitor: competitor != correct_text)
        scores = [scores_by_text[competitor] for competitor in texts]
        return TrainingExample(context, texts, scores, nbest.hypotheses[0].clause_end_weight)
