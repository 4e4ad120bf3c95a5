"""Converts candidates from simplified characters to the output script, word by word."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields
from functools import lru_cache
from typing import NamedTuple, override

from ime.decoder import Candidate
from ime.pinyin.script import RARE_FORM_SEPARATOR, convert_taiwan_form, load_script_converter
from ime.profile.learning.script_forms import FormChoice
from ime.profile.records import SelectionHistory
from ime.rewriters.base import Rewriter, RewriteRequest, replace_text
from ime.rewriters.tables import open_table

_PHRASE_CONTEXT_LENGTH = 2  # characters before the cursor that can start a phrase, such as 皇后


class AlternativeForm(Candidate):
    """A candidate that differs from an earlier one only in its traditional form."""

    __slots__ = ()


class TraditionalForms(NamedTuple):
    """The ways to write one simplified word, the most frequent first."""

    forms: tuple[str, ...]
    common_count: int  # how many of them may appear on the first page


class ScriptRewriter(Rewriter):
    """Converts each candidate, preferring the forms that the user has chosen before."""

    formats_output = True

    @override
    def is_enabled(self) -> bool:
        return self.config.script != "simplified"

    @override
    def preload(self) -> None:
        get_traditional_forms("后", self.config.script)

    @override
    def rewrite(
        self, candidates: Iterable[Candidate], request: RewriteRequest
    ) -> Iterable[Candidate]:
        script = self.config.script
        learned = self.learner.get_script_forms(script)
        return (_convert_candidate(each, request, script, learned) for each in candidates)


class AlternativeFormRewriter(Rewriter):
    """Lists the other traditional forms of a one-word candidate after it: 後, then 后.

    Rare forms of the first page's words start the second page.
    """

    @override
    def is_enabled(self) -> bool:
        return self.config.script != "simplified"

    @override
    def rewrite(
        self, candidates: Iterable[Candidate], request: RewriteRequest
    ) -> Iterable[Candidate]:
        script = self.config.script
        free_slots = self.config.page_size  # on the first page
        deferred: list[Candidate] = []
        for candidate in candidates:
            yield candidate
            free_slots -= 1
            if len(candidate.words) == 1:
                forms, common_count = get_traditional_forms(candidate.words[0].text, script)
                for index, form in enumerate(forms if len(forms) > 1 else ()):
                    if form == candidate.text:
                        continue
                    if index < common_count:
                        yield _make_alternative(candidate, form)
                        free_slots -= 1
                    else:
                        deferred.append(_make_alternative(candidate, form))
            if free_slots <= 0:
                yield from deferred
                deferred.clear()
        yield from deferred


@lru_cache(maxsize=4096)
def get_traditional_forms(word: str, script: str) -> TraditionalForms:
    """Return the forms of the simplified `word` in `script`. There is at least one."""
    default = load_script_converter(script).from_simplified(word)
    row = open_table("traditional-forms.tsv").get_values(word)
    common = row[: row.index(RARE_FORM_SEPARATOR)] if RARE_FORM_SEPARATOR in row else row
    if script != "taiwan":  # the frequencies are Taiwan's, so elsewhere OpenCC's form leads
        common = [default, *(convert_taiwan_form(form, script) for form in common)]
    common_forms = dict.fromkeys(common or [default])
    forms = dict.fromkeys([*common_forms, default, *row])
    forms.pop(RARE_FORM_SEPARATOR, None)
    return TraditionalForms(tuple(forms), len(common_forms))


def list_form_choices(selections: Sequence[Candidate], script: str) -> list[FormChoice]:
    """Return the forms in which `selections` wrote their words, where there was a choice."""
    if script == "simplified":
        return []
    choices = [
        FormChoice(script, each.words[0].text, each.text.strip(), type(each) is AlternativeForm)
        for each in selections
        if len(each.words) == 1 and len(get_traditional_forms(each.words[0].text, script).forms) > 1
    ]
    if len(selections) > 1 and any(choice.is_correction for choice in choices):
        # The selections may make up a name. Its form says nothing about other uses of its parts.
        word = "".join(word.text for each in selections for word in each.words)
        form = "".join(each.text for each in selections)
        whole = FormChoice(script, word, form, is_correction=True)
        if whole.is_storable:
            return [whole]
    return choices


def _make_alternative(candidate: Candidate, form: str) -> AlternativeForm:
    values = {field.name: getattr(candidate, field.name) for field in fields(candidate)}
    values["text"] = form
    return AlternativeForm(**values)


def _convert_candidate(
    candidate: Candidate,
    request: RewriteRequest,
    script: str,
    learned: Mapping[str, SelectionHistory],
) -> Candidate:
    """Convert the text, unless it is a user's phrase that already has traditional characters."""
    text, words = candidate.text, [word.text for word in candidate.words]
    if "".join(words) != text:
        if not words and load_script_converter(script).to_simplified(text) != text:
            return candidate
        words = [text]
    elif len(text) > 1 and text in learned:
        words = [text]
    converted = ""
    previous_word = request.context[-_PHRASE_CONTEXT_LENGTH:]
    for word, next_word in zip(words, [*words[1:], ""], strict=True):
        forms = get_traditional_forms(word, script).forms
        form = learned[word].promoted_text if word in learned else ""
        if len(forms) > 1 and len(word) == 1:
            previous_character = (converted or request.original_context)[-1:]
            next_character = get_traditional_forms(next_word, script).forms[0][:1]
            form = (
                _find_recent_form(forms, request.original_context, prefix=previous_character)
                or _find_recent_form(forms, request.original_context, suffix=next_character)
                or _find_phrase_form(previous_word, word, next_word, script)
                or form
            )
        elif len(forms) > 1:
            form = form or _find_recent_form(forms, request.original_context)
        converted += form or forms[0]
        previous_word = word
    return replace_text(candidate, converted)


def _find_recent_form(forms: Sequence[str], text: str, prefix: str = "", suffix: str = "") -> str:
    """Return the form that occurs last in `text` between `prefix` and `suffix`, or "".

    A single character is no evidence without a neighbouring hanzi.
    """
    if len(forms[0]) == 1 and not (prefix + suffix).isalpha():
        return ""
    offset, form = max((text.rfind(prefix + form + suffix), form) for form in forms)
    return form if offset >= 0 else ""


def _find_phrase_form(previous_word: str, character: str, next_word: str, script: str) -> str:
    """Return the form that `character` takes in a phrase with its neighbours, or "" if none."""
    convert = load_script_converter(script).from_simplified
    index = len(previous_word)
    form = convert(previous_word + character + next_word)[index : index + 1]
    return "" if form == convert(character) else form
