"""`ime learn`: learns from text that the user has already written."""

from collections.abc import Iterator
from pathlib import Path

import click

from ime.cli.common.options import encoding_option, model_option, profile_option
from ime.cli.common.output import escape_controls, format_count, format_sample
from ime.cli.profile import open_profile
from ime.decoder import Models
from ime.errors import ImeError
from ime.profile import maintenance
from ime.profile.import_export.file_discovery import SkippedPaths
from ime.profile.import_export.text_import import read_user_text
from ime.profile.import_export.text_statistics import compute_text_statistics

_MAX_WORDS_SHOWN = 20
_MAX_PATHS_SHOWN = 5  # per reason for skipping


@click.command()
@click.argument("paths", nargs=-1, required=True, type=click.Path(path_type=Path))
@profile_option
@model_option
# Accepted and ignored, so that a script can pass the same options here as to `ime convert`.
@click.option("--reranker", hidden=True, expose_value=False)
@encoding_option
def learn(paths: tuple[Path, ...], profile: str | None, model: str | None, encoding: str) -> None:
    """Learn from your own notes, Markdown or code, in files or directories.

    Only new words and the counts of recurring word sequences are stored. Files that may hold
    secrets are skipped, and so is what Git ignores inside a directory. Learning the same text again
    changes nothing.
    """
    text = read_user_text(paths, encoding)
    skipped_summary = list(_describe_skipped(text.skipped))
    if not text.lines:
        causes = [f"skipped {each}" for each in skipped_summary] or ["check --encoding"]
        raise ImeError("; ".join([f"found no Chinese text to learn, read as {encoding}", *causes]))
    models = Models(model, reranker="none")
    statistics = compute_text_statistics(text.lines, models)
    with open_profile(profile, "create") as database:
        words = maintenance.add_text_counts(
            database, models, text.lines, statistics.rows, statistics.words, statistics.scale
        )
    characters = format_count(text.character_count, "character")
    click.echo(f"Learned from {characters} in {format_count(text.file_count, 'file')}.")
    for description in skipped_summary:
        click.echo(f"Skipped {escape_controls(description)}")
    if words:
        sample = format_sample([word.text for word in words], _MAX_WORDS_SHOWN, " ")
        click.echo(f"Found {format_count(len(words), 'word')}: {sample}")


def _describe_skipped(skipped: SkippedPaths) -> Iterator[str]:
    """Yield a count and the first few items for each reason, as in "1 sensitive file: a.key"."""
    for noun, items in (
        ("sensitive file", skipped.sensitive),
        ("git-ignored path", skipped.ignored),
        ("unreadable path", skipped.errors),
    ):
        if distinct := list(dict.fromkeys(map(str, items))):
            sample = format_sample(distinct, _MAX_PATHS_SHOWN)
            yield f"{format_count(len(distinct), noun)}: {sample}"
