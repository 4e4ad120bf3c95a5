"""Look-up under prefixes that are not pinyin in any scheme: `uU`, and `V` in shuangpin."""

from typing import override

from ime.composition.candidate_generator import GeneratedCandidates
from ime.composition.composer import Composer
from ime.composition.handlers.base import KeyHandler
from ime.config import Config
from ime.rewriters.lookup import find_characters, find_symbols, make_lookup_candidates


class LookupHandler(KeyHandler):
    """Matches only keys that find something, so `uUID` and `Vim` are typed as usual."""

    @override
    def matches_keys(self, keys: str, config: Config) -> bool:
        return keys.startswith(("uU", "V")) and config.lookup and bool(_find_texts(keys, config))

    @override
    def generate_candidates(self, composer: Composer) -> GeneratedCandidates:
        keys = composer.preedit.keys
        texts = _find_texts(keys, composer.generator.config)
        return GeneratedCandidates(None, make_lookup_candidates(texts, len(keys)))

    @override
    def selects_with_digits(self, composer: Composer) -> bool:
        return True


def _find_texts(keys: str, config: Config) -> list[str]:
    if keys.startswith("uU"):
        return find_characters(keys[2:], config.shuangpin)
    return find_symbols(keys[1:]) if config.shuangpin else []
