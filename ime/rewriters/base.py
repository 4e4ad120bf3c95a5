"""The interface that every rewriter implements."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import ClassVar

from ime.config import Config
from ime.decoder import Candidate
from ime.profile import Learner
from ime.rewriters.latin_vocabulary import LatinVocabulary


@dataclass(slots=True)
class RewriteRequest:
    """The input for which a candidate list is built. Rewriters do not modify it."""

    keys: str
    typed_text: str  # `keys` as given: it may have white space where `keys` has an apostrophe
    best: Candidate  # the decoder's first candidate, before any rewriting
    context: str  # the text before the cursor, in simplified characters
    vocabulary: LatinVocabulary
    original_context: str  # `context` before its conversion to simplified characters

    def make_candidate(self, text: str) -> Candidate:
        """Return a literal candidate that covers all the keys."""
        return make_literal_candidate(text, len(self.keys), self.best)


class Rewriter(ABC):
    """One stage between the decoder and the candidate list. An instance serves one thread.

    `config.script` is the current output script: toggling it creates new rewriters.
    """

    # True if the rewriter only changes how existing candidates are written. Such a rewriter also
    # runs on predictions and on the sentences of mixed text, where none may add candidates.
    formats_output: ClassVar[bool] = False

    def __init__(self, config: Config, learner: Learner) -> None:
        self.config = config
        self.learner = learner

    def is_enabled(self) -> bool:
        """Return whether the settings use this rewriter. A disabled one costs nothing per key."""
        return True

    def preload(self) -> None:  # noqa: B027 (most rewriters have no data)
        """Load the data that the first key of a session would otherwise wait for."""

    @abstractmethod
    def rewrite(
        self, candidates: Iterable[Candidate], request: RewriteRequest
    ) -> Iterable[Candidate]:
        """Return the new list, best first, or `candidates` itself if nothing changes.

        This runs at every key, and `candidates` is decoded on demand: consume it lazily and once.
        """


def make_literal_candidate(text: str, consumed: int, best: Candidate | None = None) -> Candidate:
    """Return a candidate for `consumed` keys that has no reading and no decoded words.

    `best` is a decoded candidate of the same list. Its n-best list is attached to the result, so
    that a commit of the result tells the profile which hypotheses the user rejected.
    """
    return Candidate(text, consumed, "", nbest=best.nbest if best else None)


def replace_text(candidate: Candidate, text: str) -> Candidate:
    """Return `candidate` with its text set to `text`, copying it only if that is a change."""
    return candidate if text == candidate.text else replace(candidate, text=text)
