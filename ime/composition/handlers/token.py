"""Tokens: URLs, paths, identifiers, versions, options and other text that stays as typed."""

from typing import override

from ime.composition.candidate_generator import GeneratedCandidates
from ime.composition.composer import Composer
from ime.composition.handlers.base import (
    LETTER_KEYS,
    KeyHandler,
    KeyResult,
    insert_key,
    make_literal_candidates,
)
from ime.composition.state import SessionState
from ime.composition.surrounding_text import is_printable_key
from ime.composition.tokenizer import (
    SEPARATORS,
    TokenSplit,
    find_token_start,
    is_chinese_context,
    split_token,
)
from ime.composition.word_actions import WORD_ACTIONS
from ime.config import Config
from ime.decoder import Candidate, DecodedWord
from ime.pinyin.punctuation import get_chinese_punctuation
from ime.rewriters.base import make_literal_candidate
from ime.rewriters.completion import list_completions
from ime.rewriters.latin import add_leading_space
from ime.rewriters.latin_vocabulary import get_token_reading

# Pinyin of this many letters after a token becomes a composition of its own, which can be
# corrected. Outside Chinese text more are needed, for `mail.xiaoming@`.
_MIN_HANDOVER_LETTERS_IN_CHINESE = 7
_MIN_HANDOVER_LETTERS = 12
_MAX_COMPLETED_LENGTH = 64
_OPENING_BRACKETS = {")": "(", "]": "[", "}": "{"}


class TokenHandler(KeyHandler):
    """Handles every composition that no other handler matches.

    Its candidates are the user's pins and words for the keys, the keys as the tokenizer divides
    them, the keys as typed, and the buffer's spellings and completions.
    """

    @override
    def matches_keys(self, keys: str, config: Config) -> bool:
        return True

    @override
    def generate_candidates(self, composer: Composer) -> GeneratedCandidates:
        generator, keys, context = composer.generator, composer.preedit.keys, composer.context
        vocabulary, split = generator.vocabulary, _split_keys(composer)
        texts = [split.text, keys]
        if keys.islower():
            texts[:0] = vocabulary.list_user_spellings(keys)
        if generator.config.completion and 1 < len(keys) <= _MAX_COMPLETED_LENGTH:
            buffer_words = vocabulary.list_buffer_words(keys, context)
            texts += [word for word in buffer_words if len(word) == len(keys)]
            texts += list_completions(vocabulary, keys, context)
        for pin in reversed(generator.learner.get_fixed_candidates(keys, context)):
            texts.insert(pin.position, pin.text)
        if generator.config.english_spacing:
            texts = [add_leading_space(context, text) for text in texts]
        return make_literal_candidates(composer, dict.fromkeys(texts))

    @override
    def enter_from_pinyin(self, state: SessionState, composer: Composer, key: str) -> bool:
        preedit, best, candidate_list = composer.preedit, composer.best, composer.candidate_list
        keys = preedit.keys
        is_browsing = candidate_list.highlighted_index or composer.stroke_filter is not None
        if key not in SEPARATORS or not best or is_browsing or preedit.cursor < len(keys):
            return False
        is_label = key.isdigit() and (int(key) - 1) % 10 < state.config.page_size
        context = composer.context + preedit.selected_text
        start = find_token_start(state.generator, context, keys, best, key, is_label)
        if start is None or state.reconversion:
            return False
        if start or preedit.selections:  # commit the pinyin that precedes the token
            preedit.keys, preedit.cursor = keys[:start], start
            if start:
                composer.reset_candidates()
            state.commit_composition(convert=True)
            state.composer = composer = state.create_composer(keys[start:])
        insert_key(state, composer, key)
        return True

    @override
    def accepts_key(self, composer: Composer, key: str) -> bool:
        """Accept printable ASCII, except for the punctuation of the surrounding sentence."""
        keys = composer.preedit.keys
        if opening := _OPENING_BRACKETS.get(key):
            return keys.count(opening) > keys.count(key)
        if key in ("?", "!", ";", "\\"):
            return "/" in keys or ":" in keys or "(" in keys
        return len(key) == 1 and "!" <= key <= "~" and key not in ',"`'

    @override
    def selects_with_keys(self, composer: Composer) -> bool:
        return False

    @override
    def handle_key(self, state: SessionState, composer: Composer, key: str) -> KeyResult:
        keys, action = composer.preedit.keys, state.actions_by_key.get(key)
        # A second dot after a letter or a digit turns the first into a Chinese full stop.
        if key == keys[-1] == "." and keys[-2:-1].isalnum() and state.uses_chinese_punctuation:
            full_stop = get_chinese_punctuation(key, "", state.config.punctuation_map)
            composer.select_literal(keys[:-1] + full_stop)
            return KeyResult.HANDLED
        highlighted_index = composer.candidate_list.highlighted_index
        highlighted = composer.candidate_list.get_first(highlighted_index + 1)[-1].text
        if not highlighted.isascii() and not highlighted_index:
            split = _split_keys(composer)
            is_highlighted = highlighted.endswith(split.text)
            if is_highlighted and (result := self._end_token(state, composer, split, key)):
                return result
        if key == "tab" or (key == " " and highlighted.isascii()):
            state.commit_composition(convert=key == " " or highlighted_index > 0)
            return KeyResult.REDISPATCH
        if action == "commit_keys" and highlighted_index:
            state.commit_composition(convert=True)
            return KeyResult.HANDLED
        if action in WORD_ACTIONS and highlighted.isascii() and not self.accepts_key(composer, key):
            state.notice = WORD_ACTIONS[action](
                composer, _make_word(highlighted.strip(), len(keys))
            )
            composer.reset_candidates()
            return KeyResult.HANDLED
        return super().handle_key(state, composer, key)

    def _end_token(
        self, state: SessionState, composer: Composer, split: TokenSplit, key: str
    ) -> KeyResult | None:
        """If `key` confirms that Chinese follows the token, commit the token and process `key`."""
        is_terminator = key == " " or (
            is_printable_key(key) and key not in LETTER_KEYS and not self.accepts_key(composer, key)
        )
        if not split.pinyin:
            # After Chinese punctuation the key has its usual effect: Enter ends the line.
            if not split.punctuation or state.actions_by_key.get(key) != "commit_keys":
                return None
            state.commit_composition(convert=True)
            return KeyResult.REDISPATCH
        is_chinese = is_chinese_context(composer.context)
        min_length = _MIN_HANDOVER_LETTERS_IN_CHINESE if is_chinese else _MIN_HANDOVER_LETTERS
        is_continued = key in LETTER_KEYS and len(split.pinyin) >= min_length
        ends_clause = key in (".", ":") and (is_chinese or not split.punctuation)
        if not (is_terminator or is_continued or ends_clause):
            return None
        text = split.token + split.punctuation
        if state.config.english_spacing:
            text = add_leading_space(composer.context, text)
        candidate = make_literal_candidate(text, len(composer.preedit.keys))
        composer.preedit.add_selection(candidate, is_first_choice=True)
        state.commit_if_complete(predict=False)
        state.composer = clause_composer = state.create_composer(split.pinyin)
        return clause_composer.handler.handle_key(state, clause_composer, key)


def _make_word(token: str, key_count: int) -> Candidate:
    """Return `token` as a candidate that has a reading, which the profile needs of a word."""
    reading = tuple(get_token_reading(token))
    word = DecodedWord(token, reading, (key_count,) * len(reading), (False,) * len(reading), 0.0)
    return Candidate(token, key_count, token, (word,))


def _split_keys(composer: Composer) -> TokenSplit:
    """Divide the keys, and give the token the user's spelling if it has one."""
    generator, keys = composer.generator, composer.preedit.keys
    split = split_token(generator, composer.context, keys)
    composer.invalidate_context()
    if split.punctuation and not generator.uses_chinese_punctuation:
        split = split._replace(punctuation=keys[len(split.token)])
    if split.token != keys and split.token.islower():
        spellings = generator.vocabulary.list_user_spellings(split.token)
        return split._replace(token=spellings[0]) if spellings else split
    return split
