"""One composition: a preedit, its candidate list, and the edits that keep the two consistent."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from ime.composition.candidate_generator import CandidateGenerator
from ime.composition.candidate_list import CandidateList, PageLayout
from ime.composition.cursor_candidates import convert_head
from ime.composition.preedit import Preedit
from ime.rewriters.base import make_literal_candidate
from ime.rewriters.components import format_filter, truncate_filter
from ime.rewriters.latin import add_leading_space
from ime.rewriters.tones import format_toned_pinyin

if TYPE_CHECKING:
    from ime.composition.handlers.base import KeyHandler


class Composer:
    """Exists from the first key to the commit. It is complete once the preedit has no keys left.

    Attributes that follow every edit:
        handler: the first of `handlers` that matches the keys.
        best: the decoder's first candidate, or None if the keys are not pinyin.
        candidate_list: the candidates for the keys.
    """

    def __init__(
        self,
        generator: CandidateGenerator,
        handlers: Sequence[KeyHandler],
        context: str,
        keys: str,
        page_layout: PageLayout,
    ) -> None:
        """Start a composition of `keys` after `context`, the text before the cursor."""
        self.generator = generator
        self.context = context
        self.preedit = Preedit()
        # The strokes or components of a candidate's first character; None if not filtering.
        self.stroke_filter: str | None = None
        self._handlers = handlers
        self._page_layout = page_layout
        self._is_context_stale = False  # whether the generator may have another context
        self.preedit.insert_keys(keys)
        self.reset_candidates()

    def insert_key(self, key: str) -> None:
        """Add `key` to the stroke filter if that is active, and otherwise at the cursor.

        An apostrophe at the start of the keys or after another apostrophe is ignored.
        """
        preedit = self.preedit
        if self.stroke_filter is not None:
            self._set_stroke_filter(self.stroke_filter + key.lower().strip("'"))
        elif key != "'" or preedit.keys[: preedit.cursor][-1:] not in ("", "'"):
            preedit.insert_keys(key)
            self._update_candidates()

    def reset_candidates(self) -> None:
        """Clear the stroke filter and convert again, after a selection, toggle or word edit."""
        self.stroke_filter = None
        self._is_context_stale = True
        self._update_candidates()

    def invalidate_context(self) -> None:
        """Note that the generator was given another context, which the next edit must replace."""
        self._is_context_stale = True

    def render_preedit(self) -> tuple[str, int]:
        """Return `Preedit.render`, followed by the stroke filter if that is active."""
        rendered = self.preedit.render(self.best)
        if self.stroke_filter is None:
            return rendered
        text = rendered[0] + "`" + format_filter(self.stroke_filter)
        return text, len(text)

    def select_candidate(self, index: int, character_index: int | None = None) -> None:
        """Select the candidate at `index` of the whole list, or only one character of it.

        Does nothing if `index` is out of range.
        """
        candidate = self.candidate_list.get_candidate(index)
        if candidate is None:
            return
        if candidate.start:
            context = self.context + self.preedit.selected_text
            head = convert_head(self.generator, context, self.preedit.keys, candidate)
            self.preedit.add_selection(head, is_first_choice=False)
            candidate = replace(candidate, start=0)
        if character_index is not None and len(candidate.text) > 1:
            character = candidate.text.strip()[character_index]
            candidate = make_literal_candidate(character, candidate.consumed, candidate)
        self.preedit.add_selection(candidate, index == 0 and not self.stroke_filter)
        if self.preedit.keys:
            self.reset_candidates()

    def select_by_label(self, digit: str) -> None:
        """Select the candidate that has the label `digit` on the page. "0" is the tenth."""
        page, page_index = self.candidate_list.get_page(), (int(digit) - 1) % 10
        if page_index < len(page.candidates):
            self.select_candidate(page.start + page_index)

    def select_literal(self, text: str) -> None:
        """Replace all the remaining keys by `text`, without conversion."""
        if self.generator.config.english_spacing:
            text = add_leading_space(self.context + self.preedit.selected_text, text)
        candidate = make_literal_candidate(text, len(self.preedit.keys), self.best)
        self.preedit.add_selection(candidate, is_first_choice=True)

    def select_remaining(self) -> None:
        """Select the highlighted candidate, and then first candidates until no keys remain."""
        if not self.candidate_list.get_candidate(0):  # the stroke filter matches nothing
            self.reset_candidates()
        while self.preedit.keys:
            self.select_candidate(self.candidate_list.highlighted_index)

    def apply_action(self, action: str | None) -> bool:
        """Apply a key action that affects only this composition. Return false for any other."""
        preedit, candidate_list = self.preedit, self.candidate_list
        is_pinyin = self.best is not None
        match action:
            case "pick":
                self.select_candidate(candidate_list.highlighted_index)
            case "pick_second" | "pick_third" if self.handler.selects_with_keys(self):
                self.select_by_label("2" if action == "pick_second" else "3")
            case "first_character" | "last_character" if is_pinyin:
                character_index = 0 if action == "first_character" else -1
                self.select_candidate(candidate_list.highlighted_index, character_index)
            case "commit_pinyin" if is_pinyin:
                self._select_toned_pinyin()
            case "strokes" if is_pinyin:
                self._set_stroke_filter("" if self.stroke_filter is None else None)
            case "cancel" if self.stroke_filter is not None:
                self._set_stroke_filter(None)
            case "next_candidate" | "previous_candidate":
                candidate_list.move_highlight(1 if action == "next_candidate" else -1)
            case "next_page" | "previous_page":
                candidate_list.turn_page(is_forward=action == "next_page")
            case "left" | "right" | "home" | "end" | "syllable_left" | "syllable_right":
                old_start = preedit.get_cursor_syllable_start(self.best)
                preedit.cursor = self._get_motion_target(action)
                if is_pinyin and preedit.get_cursor_syllable_start(self.best) != old_start:
                    self._update_candidates()
            case "backspace" if self.stroke_filter is not None:
                self._set_stroke_filter(self.stroke_filter[:-1] if self.stroke_filter else None)
            case "backspace" if preedit.backspace_undoes_selection:
                preedit.undo_selection()
                self.reset_candidates()
            case "backspace":
                self._delete_keys(self._get_motion_target("left"), preedit.cursor)
            case "delete":
                self._delete_keys(preedit.cursor, self._get_motion_target("right"))
            case "delete_syllable":
                self._delete_keys(self._get_motion_target("syllable_left"), preedit.cursor)
            case _:
                return False
        return True

    def _update_candidates(self) -> None:
        keys, config = self.preedit.keys, self.generator.config
        for handler in self._handlers:
            if handler.matches_keys(keys, config):
                break
        self.handler = handler
        if self._is_context_stale:
            self.generator.set_context(self.context + self.preedit.selected_text)
        self._is_context_stale = self.preedit.cursor < len(keys)
        generated = handler.generate_candidates(self)
        self.best = generated.best
        self.candidate_list = CandidateList(generated.candidates, self._page_layout)

    def _select_toned_pinyin(self) -> None:
        """Select the pinyin of the highlighted candidate, with tone marks, instead of its text."""
        candidate = self.candidate_list.get_candidate(self.candidate_list.highlighted_index)
        if candidate and candidate.words and not candidate.start:
            text = format_toned_pinyin(candidate.words)
            text += " " * bool(self.preedit.keys[candidate.consumed :].strip("'"))
            self.preedit.add_selection(make_literal_candidate(text, candidate.consumed), True)
            if self.preedit.keys:
                self.reset_candidates()

    def _set_stroke_filter(self, stroke_keys: str | None) -> None:
        self.stroke_filter = stroke_keys and truncate_filter(stroke_keys)
        self._update_candidates()

    def _get_motion_target(self, motion: str) -> int:
        """Return the index into the keys to which the key action `motion` moves the cursor."""
        cursor, key_count = self.preedit.cursor, len(self.preedit.keys)
        if motion.startswith("syllable"):
            boundaries = self.preedit.get_syllable_boundaries(self.best)
            if motion == "syllable_left":
                return max((offset for offset in boundaries if offset < cursor), default=0)
            return min((offset for offset in boundaries if offset > cursor), default=key_count)
        targets = {"left": max(cursor - 1, 0), "right": min(cursor + 1, key_count), "home": 0}
        return targets.get(motion, key_count)

    def _delete_keys(self, start: int, end: int) -> None:
        selection_count = len(self.preedit.selections)
        self.preedit.delete_keys(start, end)
        if self.stroke_filter is None and selection_count == len(self.preedit.selections):
            self._update_candidates()
        else:
            self.reset_candidates()
