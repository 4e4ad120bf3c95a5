"""The component weights of the cache language model, and their adaptation by online EM."""

from collections.abc import Sequence
from typing import NamedTuple


class MixtureComponent(NamedTuple):
    name: str
    initial_weight: float  # relative to the base model's weight of 1
    smoothing_count: float  # the context count at which the component has half its weight


# In the order of ime_ext/adaptation/cache_lm.pxd. Measure a change with benchmarks/learning.py.
COMPONENTS = (
    MixtureComponent("document bigrams", 0.1, 1),
    MixtureComponent("user bigrams", 0.3, 8),
    MixtureComponent("document trigrams", 0.2, 1),
    MixtureComponent("user trigrams", 0.3, 2),
    MixtureComponent("document unigrams", 0.06, 20),
    MixtureComponent("user unigrams", 0.05, 1000),
    MixtureComponent("recent words", 0.05, 1),
)
SMOOTHING_COUNTS = tuple(component.smoothing_count for component in COMPONENTS)
CACHE_SCALE = 0.48  # the fraction of the mixture's change in log probability that is applied
_PRIOR_COUNT = 10.0  # the initial weights count as this many words explained by each component
_DECAY_WORDS = 20_000  # after this many words, old statistics have decayed to 1/e
_MAX_WEIGHT_RATIO = 4.0  # a weight stays within this factor of its initial value


class MixtureStatistics(NamedTuple):
    """Decayed sums of the results of `CacheLm.compute_e_step`, with one value per component."""

    posterior_sums: tuple[float, ...] = (0.0,) * len(COMPONENTS)
    expected_sums: tuple[float, ...] = (0.0,) * len(COMPONENTS)

    def compute_weights(self) -> list[float]:
        """Return the component weights: the M step."""
        weights = []
        for (_, initial, _), posterior, expected in zip(COMPONENTS, *self, strict=True):
            weight = (posterior + _PRIOR_COUNT) / (expected + _PRIOR_COUNT / initial)
            weights.append(
                min(max(initial / _MAX_WEIGHT_RATIO, weight), initial * _MAX_WEIGHT_RATIO)
            )
        return weights

    def add_e_step(
        self, posterior_sums: Sequence[float], expected_sums: Sequence[float], word_count: int
    ) -> MixtureStatistics:
        """Return the statistics after an E step over `word_count` words."""
        decay = (1 - 1 / _DECAY_WORDS) ** word_count

        def add_sums(old_sums: Sequence[float], new_sums: Sequence[float]) -> tuple[float, ...]:
            return tuple([old * decay + new for old, new in zip(old_sums, new_sums, strict=True)])

        return MixtureStatistics(
            add_sums(self.posterior_sums, posterior_sums),
            add_sums(self.expected_sums, expected_sums),
        )

    def serialize(self) -> str:
        """Return the sums as whole numbers. Exact sums could confirm a guess of a short text."""
        return " ".join(str(round(value)) for value in self.posterior_sums + self.expected_sums)

    @classmethod
    def parse(cls, text: str) -> MixtureStatistics:
        """Invert `serialize`. Sums of the wrong number or range give the initial statistics."""
        sums = tuple(map(float, text.split()))
        if len(sums) != 2 * len(COMPONENTS) or not all(0 <= value < 1e12 for value in sums):
            return cls()
        return cls(sums[: len(COMPONENTS)], sums[len(COMPONENTS) :])
