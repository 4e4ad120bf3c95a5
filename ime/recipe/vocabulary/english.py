"""The English words that people put in Chinese sentences."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from ime.pinyin.lexicon import LexiconEntry

# A word that is not part of a path, an address, an identifier or a contraction.
_WORD = re.compile(
    r"[A-Za-z](?<![A-Za-z0-9_./\\@#%&=$'’À-ɏ-].)[A-Za-z]{1,19}+(?![_/\\@=(À-ɏ]|\.\w)"
)
_MIN_COUNT = 3
# A word's second commonest casing gets an entry of its own from this share and count on.
_MIN_SECOND_CASING_SHARE = 0.25
_MIN_SECOND_CASING_COUNT = 20


def collect_english_entries(
    weighted_texts: Iterable[tuple[str, float]], max_count: int, latin_log_prob: float
) -> list[LexiconEntry]:
    """Return the `max_count` commonest English words of (raw text, weight) pairs.

    An entry's `pronunciation_log_prob` is ln P(word | an English word), and its unigram score is
    `latin_log_prob`, that of the whole class. The texts' rates are averaged as square roots, which
    favours a word that occurs in many texts over one that is frequent in a single text.
    """
    counts: Counter[str] = Counter()
    root_rates: dict[str, float] = defaultdict(float)
    for text, weight in weighted_texts:
        text_counts = Counter(_WORD.findall(text))
        counts.update(text_counts)
        for word, count in text_counts.items():
            root_rates[word] += weight * math.sqrt(count / len(text))
    casing_rates: dict[str, dict[str, float]] = defaultdict(dict)
    for word, root_rate in root_rates.items():
        casing_rates[word.lower()][word] = root_rate**2
    total_rate = sum(sum(rates.values()) for rates in casing_rates.values())
    rows = [row for rates in casing_rates.values() for row in _select_casings(rates, counts)]
    return [
        LexiconEntry(word, tuple(word.upper()), math.log(rate / total_rate), latin_log_prob)
        for rate, word in sorted(rows, reverse=True)[:max_count]
    ]


def _select_casings(rates: dict[str, float], counts: Counter[str]) -> Iterator[tuple[float, str]]:
    """Yield (rate, casing) for up to two casings of a word. The first takes the others' rate."""
    first, *others = sorted(rates, key=rates.__getitem__, reverse=True)
    rate = sum(rates.values())
    for second in others[:1]:
        is_common = rates[second] >= _MIN_SECOND_CASING_SHARE * rate
        if is_common and counts[second] >= _MIN_SECOND_CASING_COUNT:
            rate -= rates[second]
            yield rates[second], second
    if sum(counts[casing] for casing in rates) >= _MIN_COUNT:
        yield rate, first
