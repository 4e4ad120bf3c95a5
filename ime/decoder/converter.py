"""Converts the keys of one text buffer to candidates, given the text before the cursor."""

from collections.abc import Iterator, Sequence
from itertools import repeat
from typing import Protocol

from ime.decoder.beam_config import DEFAULT_BEAM_CONFIG, BeamConfig
from ime.decoder.candidate import Candidate
from ime.decoder.candidate_order import order_candidates
from ime.decoder.english import build_buffer_lexicon, find_latin_words
from ime.decoder.models import Models
from ime.decoder.typing_style import CostOffsets, TypingStyle
from ime.pinyin.syllables import SYMBOLS
from ime.rerank.nbest_list import NBestList
from ime.rerank.ranker import Ranker
from ime.rerank.reranker import UserOverrides
from ime_ext.adaptation.cache_lm import CacheLm
from ime_ext.core.text import is_all_hanzi, normalise_text
from ime_ext.decoder.lexicon import Lexicon
from ime_ext.decoder.nbest import DecodedWord, Hypothesis, extract_nbest, format_pinyin
from ime_ext.decoder.search import MAX_KEYS, Decoder
from ime_ext.decoder.syllable_graph import SyllableTrie
from ime_ext.ngram.segmenter import segment_text
from ime_ext.ngram.table import BEGIN, MAX_NGRAM_ORDER

MAX_CONTEXT_LENGTH = 1000  # characters before the cursor that affect conversion
_WINDOW_LENGTH = 96  # keys decoded at a time, when the input is longer than MAX_KEYS
_WINDOW_OVERLAP = 12  # keys at the end of a window whose words the next window decodes again
_WINDOW_CONTEXT_WORDS = 600  # about MAX_CONTEXT_LENGTH characters
_PREDICTION_CONTEXT_LENGTH = 16  # characters
_EXTRA_PREDICTION_COUNT = 24  # requested beyond the limit, since punctuation is filtered out
_LATIN_CONTEXT_LENGTH = 200  # characters before the cursor in which a Latin word predicts another
_LATIN_CONTEXT_BONUS = 1.0  # nats off the cost of English, if they have one


class UserModel(UserOverrides, Protocol):
    """What the converter needs from a profile, for one text buffer."""

    @property
    def lexicons(self) -> tuple[Lexicon, ...]:
        """The user's dictionaries, which are searched with the system lexicon."""

    @property
    def cache(self) -> CacheLm | None:
        """The cache language model, which the beam search mixes with the n-gram model."""

    @property
    def typing_style(self) -> TypingStyle:
        """The counts that adapt the costs of abbreviations, typos and English."""

    @property
    def version(self) -> int:
        """A number that changes whenever `lexicons` or the counts behind `cache` do."""

    def set_context(self, words: Sequence[str]) -> None:
        """Set the normalised text before the cursor, segmented into words."""


class Converter:
    """Decodes incrementally: only the keys after the prefix shared with the last call are searched.

    One thread may use it at a time. Keys are ASCII letters, `;` and apostrophes, and there are at
    most `MAX_KEYS` of them except in `convert_sentence`.
    """

    def __init__(
        self,
        models: Models,
        syllable_trie: SyllableTrie,
        user_model: UserModel | None = None,
        beam_config: BeamConfig = DEFAULT_BEAM_CONFIG,
    ) -> None:
        self._models, self._user_model, self._beam_config = models, user_model, beam_config
        names = (models.names.surnames, models.names.given_names) if models.names else None
        self._decoder = Decoder(
            models.ngram, syllable_trie, beam_config._asdict(), models.english, names
        )
        self._syllable_trie = syllable_trie
        self._latin_words: list[str] = []  # of the context
        self._latin_lexicon: Lexicon | None = None
        self._ranker = Ranker(models.ranking, user_model)
        self.extra_lexicons: tuple[Lexicon, ...] = ()  # set it before the first conversion
        self._context = ""
        self._prepared_for: tuple[str, int] | None = None  # (context, user model version)

    @property
    def models(self) -> Models:
        return self._models

    def set_context(self, text: str) -> None:
        """Set the text before the cursor. The models process it when they next need it."""
        self._context = text[-MAX_CONTEXT_LENGTH:]

    def prepare_context(self) -> None:
        """Have every model process the context now, to take that work off the next key."""
        self._update_context()
        self._ranker.read_context()

    def decode(self, keys: str) -> NBestList:
        """Search for the best hypotheses that cover all `keys`, and rank them."""
        self._update_context()
        decoder, config = self._decoder, self._beam_config
        decoder.set_keys(keys)
        size = config.get_nbest_size(len(keys), decoder.is_abbreviated)
        hypotheses = extract_nbest(decoder, size, config.nbest_margin)
        return self._ranker.rank(keys, hypotheses)

    def generate_candidates(self, keys: str) -> Iterator[Candidate]:
        """Return the candidate list, lazily and best first. It is valid until the next decoding."""
        nbest = self.decode(keys)
        return map(_make_candidate, order_candidates(self._decoder, nbest.ranking), repeat(nbest))

    def convert_sentence(self, keys: str) -> Candidate:
        """Return the best candidate for any number of keys, in linear time."""
        if len(keys) <= MAX_KEYS:
            return next(self.generate_candidates(keys), Candidate("", len(keys), ""))
        original_context, offset = self._context, 0
        segment_context = self._models.context_segmenter.segment
        context_words = segment_context(original_context)
        words: list[DecodedWord] = []
        try:
            while offset < len(keys):
                window = keys[offset : offset + _WINDOW_LENGTH]
                accepted = self.convert_sentence(window).words
                if offset + _WINDOW_LENGTH < len(keys):
                    accepted = _get_stable_words(accepted)
                words += [_shift_word(word, offset) for word in accepted]
                offset += accepted[-1].syllable_ends[-1] if accepted else len(window)
                # Only the new text is segmented, since the context may be a single long clause.
                text = "".join(word.text for word in accepted)
                context_words = (context_words + segment_context(text))[-_WINDOW_CONTEXT_WORDS:]
                self.set_context(self._context + text)
                self._load_context(context_words)
        finally:
            self._context = original_context
        text = "".join(word.text for word in words)
        return Candidate(text, len(keys), format_pinyin(words), tuple(words))

    def predict_next_words(self, limit: int) -> list[str]:
        """Return at most `limit` Chinese words that may follow the context, most probable first."""
        text = normalise_text(self._context[-_PREDICTION_CONTEXT_LENGTH:])
        words = segment_text(self._models.ngram, text)
        predictions = self._models.ngram.followers(
            _get_ngram_history(words), limit + _EXTRA_PREDICTION_COUNT
        )
        return [word for word, _ in predictions if is_all_hanzi(word)][:limit]

    def _update_context(self) -> None:
        """Reset the decoder for the context, unless it and the user model are unchanged."""
        user_model = self._user_model
        if self._prepared_for != (self._context, user_model.version if user_model else 0):
            self._load_context(self._models.context_segmenter.segment(self._context))

    def _load_context(self, words: list[str]) -> None:
        """Give every model `words`, the segmentation of the context."""
        user_model = self._user_model
        self._ranker.set_context(words)
        if user_model:
            user_model.set_context(words)
        self._prepared_for = (self._context, user_model.version if user_model else 0)
        lexicons = (
            self._models.lexicon,
            *self.extra_lexicons,
            *(user_model.lexicons if user_model else ()),
        )
        self._update_latin_lexicon()
        self._decoder.reset(
            _get_ngram_history(words),
            lexicons,
            user_model.cache if user_model else None,
            self._latin_lexicon,
            self._compute_cost_offsets(),
        )

    def _update_latin_lexicon(self) -> None:
        words = find_latin_words(self._context)
        if words != self._latin_words:
            lexicon = build_buffer_lexicon(words, self._syllable_trie) if words else None
            self._latin_words, self._latin_lexicon = words, lexicon

    def _compute_cost_offsets(self) -> CostOffsets:
        """Return the user's offsets. Latin words in the context may lower that of English."""
        style = self._user_model.typing_style if self._user_model else TypingStyle()
        offsets = style.compute_cost_offsets()
        if self._latin_words and find_latin_words(self._context[-_LATIN_CONTEXT_LENGTH:]):
            return offsets._replace(english=min(offsets.english, -_LATIN_CONTEXT_BONUS))
        return offsets


def _get_ngram_history(words: list[str]) -> list[str]:
    """Return `BEGIN` and then up to `MAX_NGRAM_ORDER` words from the end of the last line.

    An empty context is unknown, not the start of a sentence, so its history is empty.
    """
    history = [BEGIN] if words else []
    for word in words[-MAX_NGRAM_ORDER:]:
        history = [BEGIN] if word == "\n" else [*history, word]
    return history


def _make_candidate(hypothesis: Hypothesis, nbest: NBestList) -> Candidate:
    words = hypothesis.get_words(SYMBOLS)
    return Candidate(hypothesis.text, hypothesis.consumed, format_pinyin(words), words, "", nbest)


def _get_stable_words(words: tuple[DecodedWord, ...]) -> tuple[DecodedWord, ...]:
    """Return the leading words of a window that later keys are unlikely to change.

    They do not end in a corrected syllable, because a transposition can cross a word boundary.
    """
    for count in range(len(words) - 1, 0, -1):
        last = words[count - 1]
        if last.syllable_ends[-1] <= _WINDOW_LENGTH - _WINDOW_OVERLAP and not last.is_corrected[-1]:
            return words[:count]
    return words[:1]


def _shift_word(word: DecodedWord, offset: int) -> DecodedWord:
    """Return a copy of `word` with `offset` added to its key positions."""
    syllable_ends = tuple(end + offset for end in word.syllable_ends)
    return DecodedWord(
        word.text,
        word.reading,
        syllable_ends,
        word.is_corrected,
        word.pronunciation_log_prob,
        word.is_abbreviated,
    )
