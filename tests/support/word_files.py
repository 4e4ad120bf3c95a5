"""Helpers for the tests of `ime words`, which run in the `isolated_home` fixture's directory."""

from pathlib import Path

from support.cli import run_cli


def import_file(name, content, *options):
    """Write `content`, text or bytes, to the file `name`, import it, and return the summary."""
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return run_cli("words", "import", name, *options)


def list_words(*options):
    """Return the (text, reading) of each word, and the (text, keys) of each pin."""
    lines = run_cli("words", "list", *options).splitlines()
    return [tuple(line.split("\t")[:2]) for line in lines]
