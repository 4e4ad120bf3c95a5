"""The result of ranking: the n-best hypotheses for some keys, with the output of each stage."""

from collections.abc import Sequence

from ime_ext.decoder.features import FeatureMatrix
from ime_ext.decoder.nbest import Hypothesis

# (score, hypothesis) in descending order of score. Plain pairs, since each key creates dozens.
type Ranking = list[tuple[float, Hypothesis]]

CACHE_FEATURE = "learned"  # the feature whose value is `Hypothesis.cache_score`


class NBestList:
    """Read-only. A commit carries it, so that the user model learns from what was shown.

    Attributes:
        keys: the keys that every hypothesis covers.
        hypotheses: in the decoder's order.
        features: one row per hypothesis, with the columns of the first pass and of rescoring.
        scores: one per hypothesis, after rescoring and before the user's overrides.
        ranking: the order that is shown, after the user's overrides.
        cache_weight: the weight of `CACHE_FEATURE` in `scores`.
    """

    __slots__ = ("cache_weight", "features", "hypotheses", "keys", "ranking", "scores")

    def __init__(
        self,
        keys: str,
        hypotheses: Sequence[Hypothesis],
        features: FeatureMatrix,
        scores: Sequence[float],
        ranking: Ranking,
        cache_weight: float,
    ) -> None:
        self.keys, self.hypotheses, self.features = keys, hypotheses, features
        self.scores, self.ranking, self.cache_weight = scores, ranking, cache_weight

    def get_unadapted_top_text(self) -> str | None:
        """Estimate the text that would rank first without the user model.

        The estimate subtracts the cache LM's contribution and skips hypotheses that need a user
        dictionary word. Returns None if no hypothesis remains.
        """
        unadapted = [
            (score - self.cache_weight * hypothesis.cache_score, hypothesis.text)
            for score, hypothesis in zip(self.scores, self.hypotheses, strict=True)
            if not hypothesis.has_user_word
        ]
        return max(unadapted)[1] if unadapted else None

    def __reduce__(self) -> tuple[type[None], tuple[()]]:
        """Pickle and copy as None: hypotheses point into a decoder, but candidates are copyable."""
        return type(None), ()
