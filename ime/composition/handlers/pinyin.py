"""Pinyin: letters, apostrophes, and the semicolon of some shuangpin layouts."""

from itertools import chain
from typing import override

from ime.composition.candidate_generator import GeneratedCandidates
from ime.composition.composer import Composer
from ime.composition.cursor_candidates import generate_cursor_candidates
from ime.composition.handlers.base import (
    LETTER_KEYS,
    KeyHandler,
    KeyResult,
    make_literal_candidates,
)
from ime.composition.preedit import is_pinyin_input
from ime.composition.state import SessionState
from ime.composition.tokenizer import ends_in_address_prefix, is_digit_text
from ime.config import Config
from ime.pinyin.splitting import count_syllables
from ime.rewriters.components import filter_candidates
from ime.rewriters.insertion import Insertion, insert_at_positions


class PinyinHandler(KeyHandler):
    """The only input type whose keys are decoded, and whose commits are learned."""

    @override
    def matches_keys(self, keys: str, config: Config) -> bool:
        return is_pinyin_input(keys)

    @override
    def generate_candidates(self, composer: Composer) -> GeneratedCandidates:
        keys = composer.preedit.keys
        if not keys:
            return make_literal_candidates(composer, ())
        generated = composer.generator.generate_candidates(keys)
        best, candidates = generated.best, generated.candidates
        if best and (start := composer.preedit.get_cursor_syllable_start(best)):
            # The whole sentence stays first, so that Space commits it after a typo is fixed.
            sentence = [next(candidates)] if composer.stroke_filter is None else []
            context = composer.context + composer.preedit.selected_text
            words = generate_cursor_candidates(composer.generator, context, keys, best, start)
            candidates = chain(sentence, words)
            generated = GeneratedCandidates(best, candidates)
        if stroke_keys := composer.stroke_filter:
            matches = filter_candidates(
                candidates, stroke_keys, composer.generator.config.shuangpin
            )
            return GeneratedCandidates(best, matches)
        if best and ends_in_address_prefix(composer.context) and not composer.preedit.selections:
            # Offer the letters themselves. Valid pinyin keeps its conversion first, because a
            # directory may have a Chinese name.
            letters = Insertion(1 if count_syllables(keys) else 0, keys)
            merged = insert_at_positions(candidates, [letters], len(keys), best)
            return GeneratedCandidates(best, iter(merged))
        return generated

    @override
    def starts_composition(self, state: SessionState, key: str) -> bool:
        return key in LETTER_KEYS

    @override
    def accepts_key(self, composer: Composer, key: str) -> bool:
        """Accept a semicolon if the layout uses it and it is the second key of a syllable."""
        if key != ";" or not composer.generator.uses_semicolon_key:
            return False
        if composer.stroke_filter is not None:
            return len(composer.stroke_filter) % 2 == 1
        preedit = composer.preedit
        return len(preedit.keys[: preedit.cursor].rpartition("'")[2]) % 2 == 1

    @override
    def selects_with_digits(self, composer: Composer) -> bool:
        """Digits select, except directly after a Latin word: iPhone15, python3."""
        keys, best = composer.preedit.keys, composer.best
        context = composer.preedit.selected_text or composer.context
        if best is None or not (
            len(keys) == 1 or best.text[-1:].isascii() or context[-1:] == " " or keys[-1:] == "v"
        ):
            return True
        is_browsing = (
            composer.candidate_list.highlighted_index
            or composer.stroke_filter is not None
            or composer.preedit.cursor < len(keys)
        )
        return bool(is_browsing) or not is_digit_text(composer.generator, context, keys, best)

    @override
    def handle_command_key(self, state: SessionState, composer: Composer, key: str) -> KeyResult:
        if any(handler.enter_from_pinyin(state, composer, key) for handler in state.handlers):
            return KeyResult.HANDLED
        return super().handle_command_key(state, composer, key)
