"""Escapes, measures and truncates text for a terminal. All widths are in terminal cells."""

from functools import cache

from wcwidth import wcwidth

from ime.files.control_characters import replace_control_characters

_TRUNCATION_MARKER = ".."  # "…" is one cell wide in some terminals and two in others


def escape_controls(text: str) -> str:
    """Replace each control character with a printable form, such as `^[` or `<9b>`."""
    return replace_control_characters(text, _format_control_character)


def _format_control_character(character: str) -> str:
    code_point = ord(character)
    return f"^{chr(code_point ^ 0x40)}" if code_point < 0x80 else f"<{code_point:x}>"


@cache
def get_character_width(character: str) -> int:
    """Return the width of `character` after `escape_controls`."""
    return sum(max(wcwidth(printable), 0) for printable in escape_controls(character))


def get_display_width(text: str) -> int:
    """Return the width of `text` after `escape_controls`."""
    return sum(map(get_character_width, text))


def truncate_end(text: str, width: int) -> str:
    """Return `text` if it fits in `width`, and otherwise its start followed by `..`."""
    if get_display_width(text) <= max(width, 0):
        return text
    length = count_fitting_characters(text, width - len(_TRUNCATION_MARKER))
    return text[:length] + _TRUNCATION_MARKER[: max(width, 0)]


def truncate_start(text: str, width: int) -> str:
    """Return `text` if it fits in `width`, and otherwise `..` followed by its end."""
    return truncate_end(text[::-1], width)[::-1]


def count_fitting_characters(text: str, width: int) -> int:
    """Return how many leading characters of `text` fit in `width`."""
    for count, character in enumerate(text):
        width -= get_character_width(character)
        if width < 0:
            return count
    return len(text)
