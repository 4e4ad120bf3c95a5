"""Translates messages into the language of the locale, at the point where they are displayed.

The rest of the package formats its messages in English. The gettext catalogue has each f-string as
a template, such as `cannot run {0}: {1}`, and `translate` recovers the values by matching. In a
translation, `{1!t}` marks a value that is a message itself, and `{1!l}` a list of messages.
`po/update_catalogues.py` extracts the templates and compiles the catalogues.
"""

import os
import re
from functools import cache
from pathlib import Path
from typing import NamedTuple

DOMAIN = "ime"
LOCALE_DIRECTORY = Path(__file__).with_name("locale")
PLACEHOLDER_PATTERN = r"\{(\d+)(![tl])?\}"
_MAX_MATCHED_LENGTH = 1000  # characters; this bounds the time of matching a template


class MessageCatalogue(NamedTuple):
    translations: dict[str, str]
    templates: list[tuple[list[str], str]]  # (fixed parts, translation), the most specific first


def get_language() -> str | None:
    """Return the name of the catalogue that the environment selects, or None for English."""
    locale = next(filter(None, map(os.environ.get, ("LC_ALL", "LC_MESSAGES", "LANG"))), "")
    language = (os.environ.get("LANGUAGE") or locale).partition(":")[0]
    if not language.startswith("zh") or locale in ("C", "POSIX"):
        return None
    return "zh_TW" if re.match("zh[-_](TW|HK|MO|Hant)", language) else "zh_CN"


def translate(message: str) -> str:
    """Return `message` in the user's language, or unchanged if the catalogue lacks it."""
    language = get_language()
    if language is None or len(message) > _MAX_MATCHED_LENGTH:
        return message
    return _translate_message(message, load_catalogue(language))


@cache
def load_catalogue(language: str) -> MessageCatalogue:
    """Read the compiled catalogue of `language`. A missing one is empty."""
    import gettext

    loaded = gettext.translation(DOMAIN, LOCALE_DIRECTORY, [language], fallback=True)
    entries = getattr(loaded, "_catalog", {})  # gettext has no public way to list its entries
    translations = {key: text for key, text in entries.items() if key and isinstance(key, str)}
    templates = [
        (re.split(r"\{\d+\}", key), text) for key, text in translations.items() if "{0}" in key
    ]
    templates.sort(key=lambda template: -sum(map(len, template[0])))
    return MessageCatalogue(translations, templates)


def _translate_message(message: str, catalogue: MessageCatalogue) -> str:
    if message in catalogue.translations:
        return catalogue.translations[message]
    for parts, translation in catalogue.templates:
        if (values := _match_template(parts, message)) is not None:
            return _fill_template(translation, values, catalogue)
    subject, separator, cause = message.partition(": ")  # as in "PATH: what is wrong with it"
    return subject + separator + _translate_message(cause, catalogue) if separator else message


def _match_template(parts: list[str], message: str) -> list[str] | None:
    """Return the texts between the fixed `parts` in `message`, or None if it does not match."""
    first, *middle, last = parts
    if not message.startswith(first) or not message[len(first) :].endswith(last):
        return None
    values, rest = [], message[len(first) : len(message) - len(last)]
    for part in middle:
        value, separator, rest = rest.partition(part)
        if not separator:
            return None
        values.append(value)
    # A leading value with ": " is the subject of an outer message, which is matched separately.
    return None if not first and ": " in [*values, rest][0] else [*values, rest]


def _fill_template(translation: str, values: list[str], catalogue: MessageCatalogue) -> str:
    def get_value(placeholder: re.Match[str]) -> str:
        value = values[int(placeholder[1])]
        if placeholder[2] == "!l":
            items = re.split("[;,] ", value)
            return "，".join(_translate_message(item, catalogue) for item in items)
        return _translate_message(value, catalogue) if placeholder[2] else value

    return re.sub(PLACEHOLDER_PATTERN, get_value, translation)
