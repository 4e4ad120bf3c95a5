"""Formatting of the text that commands print. A user's text never reaches the terminal raw."""

from collections.abc import Sequence

import click

from ime.files.control_characters import replace_control_characters
from ime.translation import translate


def escape_controls(text: str) -> str:
    """Return `text` with line breaks and other control characters as backslash escapes."""
    return replace_control_characters(
        text, lambda character: character.encode("unicode_escape").decode()
    )


def blank_controls(text: str) -> str:
    """Return `text` with control characters as spaces, for one field of tab-separated output."""
    return replace_control_characters(text, lambda _: " ")


def format_json_line(value: object) -> str:
    """Return `value` as one line of JSON, with hanzi as they are and control characters escaped."""
    import json

    text = json.dumps(value, ensure_ascii=False)
    return replace_control_characters(text, lambda character: f"\\u{ord(character):04x}")


def format_count(count: int, noun: str) -> str:
    """Return `count` and `noun` in agreement, as in "1 word" and "1,200 words"."""
    return f"{count:,} {noun}{'s' * (count != 1)}"


def format_sample(items: Sequence[object], max_count: int, separator: str = ", ") -> str:
    """Join the first `max_count` of `items`, followed by an ellipsis if there are more."""
    return separator.join([*map(str, items[:max_count]), *["…"] * (len(items) > max_count)])


def print_warning(message: str) -> None:
    """Translate `message` and print it on standard error as one line, after the program's name."""
    click.echo(f"ime: {escape_controls(translate(message))}", err=True)
