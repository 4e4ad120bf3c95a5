"""Runs the converter and then the rewriters, to produce the candidates that the user sees."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain

from ime.config import Config
from ime.decoder import Candidate, Converter
from ime.decoder.converter import MAX_CONTEXT_LENGTH
from ime.pinyin.script import to_simplified
from ime.profile import Learner
from ime.rewriters import REWRITERS, Rewriter, RewriteRequest
from ime.rewriters.base import make_literal_candidate
from ime.rewriters.latin_vocabulary import LatinVocabulary


@dataclass(slots=True)
class GeneratedCandidates:
    best: Candidate | None  # the decoder's first candidate before rewriting; None if not decoded
    candidates: Iterator[Candidate]  # the list to show, best first


class CandidateGenerator:
    """Holds the decoding state of one session or one `Engine.convert` call. Not thread-safe."""

    def __init__(
        self, converter: Converter, learner: Learner, config: Config, uses_semicolon_key: bool
    ) -> None:
        """`uses_semicolon_key` is true if the shuangpin layout has a final on the `;` key."""
        self.learner = learner
        self.config = config
        self.uses_semicolon_key = uses_semicolon_key
        self.models = converter.models
        self.vocabulary = LatinVocabulary(converter.models.lexicon, learner)
        self.uses_chinese_punctuation = config.punctuation == "chinese"  # the user can toggle it
        self._converter = converter
        self._script = config.script
        self._context = self._original_context = ""
        if config.script == "taiwan":
            from ime.rewriters.taiwan_readings import build_taiwan_lexicon

            converter.extra_lexicons = (build_taiwan_lexicon(self.models),)
        self._rewriters = self._create_rewriters(config)

    @property
    def script(self) -> str:
        """The current output script."""
        return self._script

    def preload_rewriters(self) -> None:
        """Load the tables that the first key would otherwise wait for."""
        for rewriter in self._rewriters:
            rewriter.preload()

    def set_context(self, context: str) -> None:
        """Set the text before the cursor. The models process it at the next conversion."""
        self._original_context = context[-MAX_CONTEXT_LENGTH:]
        self._context = self.to_model_text(context)
        self._converter.set_context(self._context)

    def prepare_context(self, context: str) -> None:
        """Set the text before the cursor, and have the models process it now."""
        self.set_context(context)
        self._converter.prepare_context()

    def toggle_script(self) -> str:
        """Switch between simplified and the configured traditional script; return the new one."""
        configured = self.config.script
        traditional_script = "traditional" if configured == "simplified" else configured
        self._script = traditional_script if self._script == "simplified" else "simplified"
        self._rewriters = self._create_rewriters(replace(self.config, script=self._script))
        return self._script

    def to_model_text(self, text: str) -> str:
        """Return the last `MAX_CONTEXT_LENGTH` characters of `text`, in simplified characters."""
        text = text[-MAX_CONTEXT_LENGTH:]
        return text if self._script == "simplified" else to_simplified(text, self._script)

    def generate_candidates(self, keys: str, typed_text: str = "") -> GeneratedCandidates:
        """Convert `keys`. The result is lazy, and valid until the next call to this object.

        `typed_text` is the original of `keys`, if white space in it was replaced by apostrophes.
        """
        decoded = self._converter.generate_candidates(keys)
        best = next(decoded, None) or make_literal_candidate(keys, len(keys))
        request = RewriteRequest(
            keys, typed_text or keys, best, self._context, self.vocabulary, self._original_context
        )
        candidates: Iterable[Candidate] = chain((best,), decoded)
        for rewriter in self._rewriters:
            candidates = rewriter.rewrite(candidates, request)
        return GeneratedCandidates(best, iter(candidates))

    def convert_sentence(self, keys: str, typed_text: str) -> Candidate:
        """Return only the best conversion of `keys`, which may be of any length."""
        return self.format_output(self._converter.convert_sentence(keys), keys, typed_text)

    def predict_next_words(self) -> list[Candidate]:
        """Return up to one page of the words most likely to follow the context."""
        words = self._converter.predict_next_words(self.config.page_size)
        return [self.format_output(make_literal_candidate(word, 0), "", "") for word in words]

    def format_output(self, candidate: Candidate, keys: str, typed_text: str) -> Candidate:
        """Apply the rewriters that change how a text is written, such as script conversion."""
        request = RewriteRequest(
            keys, typed_text, candidate, self._context, self.vocabulary, self._original_context
        )
        for rewriter in self._rewriters:
            if rewriter.formats_output:
                (candidate,) = rewriter.rewrite((candidate,), request)
        return candidate

    def _create_rewriters(self, config: Config) -> list[Rewriter]:
        rewriters = (rewriter_class(config, self.learner) for rewriter_class in REWRITERS)
        return [rewriter for rewriter in rewriters if rewriter.is_enabled()]
