"""One session's interface to a profile: it adapts the decoder, and learns from commits."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ime.decoder import Candidate, DecodedWord, Models
from ime.decoder.typing_style import TypingStyle
from ime.profile.learning import forgetting, overrides, script_forms
from ime.profile.learning.commit_analysis import analyse_commit
from ime.profile.learning.count_deltas import make_add_word_update
from ime.profile.learning.mixture import CACHE_SCALE, SMOOTHING_COUNTS, MixtureStatistics
from ime.profile.learning.new_words import is_in_lexicon, join_words
from ime.profile.learning.retention import RoutedCommit
from ime.profile.learning.state import ProfileState
from ime.profile.records import Deletion, PinnedPhrase, ProfileUpdate, SelectionHistory, UserWord
from ime.rerank.nbest_list import Ranking
from ime_ext.adaptation.cache_lm import CacheLm
from ime_ext.adaptation.character_bias import CharacterBiasModel
from ime_ext.core.hashing import hash_words
from ime_ext.decoder.lexicon import MAX_SYLLABLES, Lexicon
from ime_ext.ngram.table import BEGIN

_RELEVANCE_WORDS = 10  # words before the cursor that decide the scale of the character biases
_HISTORY_WORDS = 4  # words of context passed to the base model in the E step


class _RevertRecord(NamedTuple):
    routed: RoutedCommit
    inverse: ProfileUpdate
    previous_mixture: MixtureStatistics
    previous_style: TypingStyle
    deletion_version: int  # of the state, when the commit was learned


class Learner:
    """Implements the decoder's `UserModel`. Use from one thread at a time; no method does I/O.

    `character_bias` is None if there is no profile directory, and then nothing is learned. The
    learner keeps `owner` alive, because a profile stops saving when it is garbage-collected.
    """

    def __init__(
        self,
        state: ProfileState,
        models: Models,
        character_bias: CharacterBiasModel | None,
        incognito: bool,
        owner: object,
    ) -> None:
        self.incognito = incognito  # use what was learned before, but learn nothing
        self._owner = owner
        self.cache = CacheLm(
            state.counts, state.mixture.compute_weights(), SMOOTHING_COUNTS, CACHE_SCALE
        )
        self._state, self._models, self._character_bias = state, models, character_bias
        self._bias_relevance = 0.0
        self._context = ""  # normalised, without forgotten texts
        self._last_commit: _RevertRecord | None = None

    @property
    def lexicons(self) -> tuple[Lexicon, ...]:
        return self._state.lexicons

    @property
    def typing_style(self) -> TypingStyle:
        return self._state.typing_style

    @property
    def version(self) -> int:
        """A number that changes whenever the lexicons or the counts do."""
        return self._state.version

    def set_context(self, words: Sequence[str]) -> None:
        """Set the text before the cursor, normalised and segmented into `words`."""
        if self._character_bias:
            recent_text = "".join(words[-_RELEVANCE_WORDS:])
            self._bias_relevance = self._character_bias.compute_relevance(recent_text)
        for text in self._state.masked_texts:
            words = forgetting.mask_text(words, text)
        self._context = "".join(words)
        weights = self._state.mixture.compute_weights()
        self.cache.set_context([overrides.LINE_START, *words], weights)

    def apply_overrides(self, ranking: Ranking) -> Ranking:
        """Return `ranking` rescored by context names, character biases and demotions."""
        if self._context and ranking and ranking[0][1].name_count:
            name_weight = self._models.ranking.weights.get("names", 0)
            ranking = overrides.apply_context_names(ranking, self._context, name_weight)
        if self._character_bias:
            ranking = self._character_bias.rescore_ranking(ranking, self._bias_relevance)
        if demoted_words := self._state.entries.demoted_words:
            ranking = overrides.apply_demotions(ranking, demoted_words)
        return ranking

    def get_fixed_candidates(self, keys: str, context: str = "") -> list[overrides.FixedCandidate]:
        """Return the pins for `keys`, and the selection that is promoted after `context`."""
        return overrides.get_fixed_candidates(self._state.entries, keys, context)

    def list_pinned_keys(self, prefix: str) -> list[str]:
        """Return the keys that have a pin and start with `prefix`."""
        return [keys for keys in list(self._state.entries.phrases) if keys.startswith(prefix)]

    def is_listed_word(self, word: DecodedWord) -> bool:
        """Return whether the system lexicon or one of the user's has `word`."""
        return is_in_lexicon(word.text, word.reading, (self._models.lexicon, *self.lexicons))

    def get_script_forms(self, script: str) -> Mapping[str, SelectionHistory]:
        """Return the user's choices of traditional forms in `script`, by simplified word."""
        return script_forms.get_form_histories(self._state.entries, script)

    def set_script_forms(self, forms: Sequence[script_forms.FormChoice]) -> None:
        """Prefer `forms` from now on, unless this learner cannot change the profile."""
        changes = list(script_forms.record_form_choices(self._state.entries, forms, True))
        if changes and not self._get_refusal():
            self._state.apply_request(ProfileUpdate(selections=[each.new for each in changes]))

    def learn_commit(
        self,
        context: str,
        selections: Sequence[Candidate],
        missed: bool,
        keys: str = "",
        forms: Sequence[script_forms.FormChoice] = (),
    ) -> None:
        """Learn that the candidates `selections` were committed for `keys` after `context`.

        `missed` means that the first candidate alone was not the committed text. `selections`
        are in simplified characters, and `forms` has the traditional forms that were committed.
        """
        self._last_commit = None
        if self._get_refusal():
            return
        state = self._state
        with state.lock:
            analysis = analyse_commit(state, self._models, context, selections, missed, keys, forms)
            if analysis is None:
                return
            text = "".join(selection.text for selection in selections)
            state.masked_texts -= {masked for masked in state.masked_texts if masked in text}
            previous_mixture, previous_style = state.mixture, state.typing_style
            words = (word for selection in selections for word in selection.words)
            state.typing_style = previous_style.add_commit(words)
            state.mixture = self._adapt_mixture(previous_mixture, analysis.history, analysis.words)
            routed = state.apply_commit(
                analysis.update, analysis.corrected_keys, analysis.frequent_keys
            )
            self._last_commit = _RevertRecord(
                routed, analysis.inverse, previous_mixture, previous_style, state.deletion_version
            )

    def learn_token(self, word: UserWord) -> None:
        """Learn a Latin token that the user selected from the buffer's identifiers."""
        self._last_commit = None
        if not self._get_refusal():
            self._state.apply_request(make_add_word_update(word, self._state.get_clock()))

    def revert_commit(self) -> None:
        """Undo the last `learn_commit`, unless a later deletion may have removed what it added."""
        record, self._last_commit = self._last_commit, None
        with self._state.lock:
            if record and record.deletion_version == self._state.deletion_version:
                self._state.mixture = record.previous_mixture
                self._state.typing_style = record.previous_style
                self._state.revert_commit(record.routed, record.inverse)

    def pin_candidate(self, keys: str, candidate: Candidate) -> str | None:
        """List `candidate` first for exactly `keys`. Return a message if nothing was changed."""
        if refusal := self._get_refusal():
            return refusal
        self._state.apply_request(ProfileUpdate(phrases=[PinnedPhrase(keys, candidate.text, 0)]))
        return None

    def add_word(self, candidate: Candidate) -> str | None:
        """Add `candidate` as one user word. Return a message if nothing was changed."""
        if refusal := self._get_refusal():
            return refusal
        word = join_words(candidate.words, added=True)
        syllable_count = len(word.reading.split())
        if not 0 < syllable_count <= MAX_SYLLABLES:
            limit = f"a word has 1 to {MAX_SYLLABLES} syllables, not {syllable_count}"
            return f"Nothing was changed: {limit}"
        self._state.apply_request(make_add_word_update(word, self._state.get_clock()))
        return None

    def forget_candidate(self, candidate: Candidate) -> str:
        """Delete the text from the profile, or demote it if it is built in. Return a message."""
        if refusal := self._get_refusal():
            return refusal
        state, text = self._state, candidate.text
        is_builtin = forgetting.is_builtin_word(self._models, text)
        with state.lock:
            deletion = forgetting.build_deletion(self._models.ngram, text, state.has_row)
            report = self._describe_deletion(deletion, candidate, is_builtin)
            demoted_words = hash_words([text]) if is_builtin else ()
            state.apply_request(ProfileUpdate(deletions=[deletion], demoted_words=demoted_words))
            if report.word_sources and not is_builtin:
                state.suppress_word(text)
        return report.format_message()

    def _get_refusal(self) -> str | None:
        """Return why this learner cannot change the profile, or None if it can."""
        if self.incognito:
            return "Nothing was changed: incognito is on"
        return None if self._character_bias else "Nothing was changed: there is no profile"

    def _describe_deletion(
        self, deletion: Deletion, candidate: Candidate, is_builtin: bool
    ) -> forgetting.DeletionReport:
        state, text = self._state, deletion.text
        lexicons = dict(state.lexicons_by_tier)
        imported_lexicon = lexicons.pop("imported", None)  # too large to iterate over
        user_texts = {entry[0] for lexicon in lexicons.values() for entry in lexicon}
        word_sources = ["user"] if text in user_texts else []
        reading = join_words(candidate.words).reading.split()
        if imported_lexicon and is_in_lexicon(text, reading, [imported_lexicon]):
            word_sources.append("imported")
        pins = [pin for pins in state.entries.phrases.values() for pin in pins]
        histories = [each for group in state.entries.selections.values() for each in group.values()]
        user_texts.update((pin.text for pin in pins), *(history.texts for history in histories))
        return forgetting.DeletionReport(
            text,
            word_sources,
            pin_keys=sorted({pin.keys for pin in pins if pin.text == text}),
            selection_keys=sorted({history.keys for history in histories if text in history.texts}),
            counted_texts=forgetting.list_counted_texts(deletion, state.has_row),
            is_demoted=is_builtin,
            kept_texts=sorted(other for other in user_texts if text in other and other != text),
        )

    def _adapt_mixture(
        self, mixture: MixtureStatistics, history: list[str], words: list[str]
    ) -> MixtureStatistics:
        """Return `mixture` after one step of online EM on `words`, which follow `history`."""
        base_history = [
            BEGIN if word == overrides.LINE_START else word for word in history[-_HISTORY_WORDS:]
        ]
        self.cache.set_context(history, mixture.compute_weights())
        base_scores = self._models.ngram.scores(words, base_history)
        return mixture.add_e_step(*self.cache.compute_e_step(words, base_scores), len(words))
