"""Candidates for the word at the cursor, when the cursor is inside the keys."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from ime.composition.candidate_generator import CandidateGenerator
from ime.decoder import Candidate, DecodedWord
from ime.pinyin.syllables import SYMBOLS
from ime.rewriters.sentence_prefixes import join_decoded_words


def generate_cursor_candidates(
    generator: CandidateGenerator, context: str, keys: str, best: Candidate, start: int
) -> Iterator[Candidate]:
    """Return the candidates for `keys[start:]`, except the one that `best` has there.

    `best` is the conversion of `keys` after `context`, and `start` one of its syllable boundaries.
    This changes the context of `generator`.
    """
    head_text = "".join(word.text for word in _truncate_words(best.words, start))
    generator.set_context(context + head_text)
    candidates = generator.generate_candidates(keys[start:]).candidates
    return (replace(each, start=start) for each in candidates if head_text + each.text != best.text)


def convert_head(
    generator: CandidateGenerator, context: str, keys: str, fixed: Candidate
) -> Candidate:
    """Return the conversion of the keys before `fixed`, a candidate for the word at the cursor.

    It is the head of the best hypothesis for `keys` that has `fixed` at that position, or else
    that of the best of all.
    """
    generator.set_context(context)
    best = generator.generate_candidates(keys).best
    nbest = best.nbest if best else None
    head = _truncate_words(best.words if best else (), fixed.start)
    fixed_text = "".join(word.text for word in fixed.words)
    for _, hypothesis in nbest.ranking if nbest and fixed_text else ():
        words = _truncate_words(hypothesis.get_words(SYMBOLS), fixed.start)
        is_aligned = words and words[-1].syllable_ends[-1] == fixed.start
        expected_text = "".join(word.text for word in words) + fixed_text
        if is_aligned and hypothesis.text.startswith(expected_text):
            head = words
            break
    head_keys = keys[: fixed.start]
    if not head or head[-1].syllable_ends[-1] != fixed.start:  # the profile has just changed
        return generator.convert_sentence(head_keys, head_keys)
    return generator.format_output(join_decoded_words(head, nbest), head_keys, head_keys)


def _truncate_words(words: Sequence[DecodedWord], end: int) -> list[DecodedWord]:
    """Return the words, and the leading syllables of a word, within the first `end` keys."""
    head = []
    for word in words:
        count = sum(syllable_end <= end for syllable_end in word.syllable_ends)
        if count == len(word.syllable_ends):
            head.append(word)
        elif count:
            # Punctuation in a word has no syllable, so it goes with the character before it.
            offsets = [index for index, character in enumerate(word.text) if character.isalnum()]
            text = word.text[: offsets[count] if count < len(offsets) else None]
            ends, is_corrected = word.syllable_ends[:count], word.is_corrected[:count]
            head.append(DecodedWord(text, word.reading[:count], ends, is_corrected, 0.0))
    return head
