"""Turns committed hanzi back into a composition."""

import re
from functools import lru_cache
from typing import TYPE_CHECKING

from ime.composition.state import Reconversion, SessionState
from ime.config import Config
from ime.decoder import MAX_KEYS, Models
from ime.pinyin.schemes import build_spelling_rules
from ime.profile.import_export.readings import ReadingResolver
from ime.profile.import_export.rows import UnusableEntryError
from ime_ext.core.text import is_all_hanzi

if TYPE_CHECKING:
    from ime.composition.candidate_generator import CandidateGenerator

MAX_RECONVERTED_LENGTH = 32  # hanzi; their keys and separators always fit in `MAX_KEYS`
# The punctuation that may have committed the text. It is put back after the new text.
_TRAILING_PUNCTUATION = re.compile(r"[，。？！：；、）》】」”’…]{0,3}\Z")


def plan_selection_reconversion(generator: CandidateGenerator, text: str) -> Reconversion | None:
    """Return the reconversion of `text`, or None unless it is hanzi and closing punctuation."""
    hanzi, suffix = _split_trailing_punctuation(text)
    if not (0 < len(hanzi) <= MAX_RECONVERTED_LENGTH and is_all_hanzi(hanzi)):
        return None
    try:
        reading = _create_resolver(generator.models).resolve_reading(generator.to_model_text(hanzi))
    except UnusableEntryError:
        return None
    keys = "'".join(_spell_syllables(reading.split(), generator.config))
    return Reconversion(hanzi, keys, suffix) if len(keys) <= MAX_KEYS else None


def reconvert_before_cursor(state: SessionState) -> bool:
    """Reopen the last commit, or else the hanzi before the cursor. Return false if there are none.

    What was learned from the last commit is reverted.
    """
    context, suffix = _split_trailing_punctuation(state.surrounding_text.context)
    last = state.last_conversion
    reconversion: Reconversion | None
    if last and context.endswith(last.text):
        reconversion = last._replace(suffix=suffix)
        if state.last_update:
            state.last_update.revert()
    else:
        hanzi = context[-MAX_RECONVERTED_LENGTH:]
        while hanzi and not is_all_hanzi(hanzi):
            hanzi = hanzi[1:]
        reconversion = plan_selection_reconversion(state.generator, hanzi + suffix)
    if reconversion is None:
        return False
    state.deleted_length = len(reconversion.text + reconversion.suffix)
    for _ in range(state.deleted_length):
        state.surrounding_text.track_host_key("backspace")
    state.start_reconversion(reconversion)
    return True


def _split_trailing_punctuation(text: str) -> tuple[str, str]:
    match = _TRAILING_PUNCTUATION.search(text)
    return (text[: match.start()], match[0]) if match else (text, "")


@lru_cache(maxsize=1)
def _create_resolver(models: Models) -> ReadingResolver:
    """A resolver scans the whole lexicon at its first use, so the last one is kept."""
    return ReadingResolver(models)


def _spell_syllables(syllables: list[str], config: Config) -> list[str]:
    """Return the keys of each syllable in the user's spelling scheme."""
    if not config.shuangpin:
        return syllables
    keys_by_syllable: dict[str, str] = {}
    for rule in build_spelling_rules(config.shuangpin, ()):
        if not rule.cost and not rule.flags:
            keys_by_syllable.setdefault(rule.syllable, rule.keys)
    return [keys_by_syllable.get(syllable, syllable) for syllable in syllables]
