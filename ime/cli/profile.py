"""`ime profile`: show, back up, merge and erase a profile."""

from contextlib import AbstractContextManager, closing
from pathlib import Path

import click

from ime.cli.common.options import profile_option
from ime.cli.common.output import escape_controls, format_count, format_json_line, print_warning
from ime.files.output_guard import check_output_path
from ime.profile import maintenance
from ime.profile.location import (
    DATABASE_NAME,
    list_profile_names,
    list_quarantined_files,
    resolve_profile_directory,
)
from ime.profile.storage.database import ProfileDatabase
from ime.profile.storage.erasure import erase_profile

_LABEL_WIDTH = 18


def open_profile(
    profile: str | None, access: maintenance.ProfileAccess
) -> AbstractContextManager[ProfileDatabase]:
    """Open the profile that `--profile` names, or the default one if `profile` is None.

    Only "create" access creates a profile. Otherwise a missing profile is an error, because its
    name may be mistyped. The exception is the default profile, which reads as empty.
    """
    directory = resolve_profile_directory(profile)
    if access == "read" and profile is not None:
        maintenance.check_profile_exists(directory)
    return maintenance.open_database(directory, print_warning, access)


@click.group(invoke_without_command=True)
@click.pass_context
def profile(context: click.Context) -> None:
    """Show, back up, merge or erase what has been learned."""
    if context.invoked_subcommand is None:
        with show.make_context("show", [], context) as show_context:
            show.invoke(show_context)


@profile.command()
@profile_option
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
def show(profile: str | None, as_json: bool) -> None:
    """Show what a profile holds, and how many corrections learning has saved."""
    directory = resolve_profile_directory(profile)
    with open_profile(profile, "read") as database:
        summary = maintenance.get_summary(database)
    if as_json:
        click.echo(format_json_line({"directory": str(directory), **summary._asdict()}))
        return
    for label, value in _format_summary(directory, summary):
        click.echo(f"{label:{_LABEL_WIDTH}}{escape_controls(value)}")


def _format_summary(directory: Path, summary: maintenance.ProfileSummary) -> list[tuple[str, str]]:
    """Return the label and the value of each line of `ime profile show`."""
    characters = format_count(summary.characters, "character")
    lines = [
        ("Profile", str(directory) + ("" if summary.size else " (nothing is saved yet)")),
        ("Size", f"{summary.size / 1e6:.1f} MB"),
        ("Words", f"{summary.learned_words:,} learned, {summary.added_words:,} added"),
        ("Pins and phrases", f"{summary.phrases:,}"),
        ("Counts", f"{summary.grams:,} words, pairs and triples"),
        ("Typed", f"{characters} in {format_count(summary.commits, 'commit')}"),
    ]
    if summary.commits:
        lines.append(("Right first time", f"{1 - summary.missed / summary.commits:.1%}"))
    if summary.reviewed:
        saved = format_count(summary.saved, "correction")
        reviewed = format_count(summary.reviewed, "commit")
        lines.append(("Learning", f"saved {saved} and caused {summary.spoiled:,}, in {reviewed}"))
    for name, size in summary.dictionaries.items():
        lines.append(("Imported", f"{name}: {format_count(size, 'word')}"))
    return lines + [("Quarantined", path.name) for path in list_quarantined_files(directory)]


@profile.command("list")
def list_profiles() -> None:
    """List the named profiles. `--profile @NAME` selects one."""
    for name in list_profile_names():
        click.echo(escape_controls(name))


@profile.command()
@click.argument("file", type=click.Path(path_type=Path))
@profile_option
def backup(file: Path, profile: str | None) -> None:
    """Copy a profile to a new FILE. `ime profile merge FILE` restores it."""
    check_output_path(file, None)
    with open_profile(profile, "read") as database:
        maintenance.write_backup(database, file)
    shown_path = escape_controls(str(file))
    click.echo(f"Backed up to {shown_path}. Forgetting and erasing do not change a backup.")


@profile.command()
@click.argument("source")
@profile_option
@click.option(
    "--restore-erased", is_flag=True, help="Merge even if SOURCE holds data that was erased here."
)
def merge(source: str, profile: str | None, restore_erased: bool) -> None:
    """Add the contents of SOURCE: a backup, a profile directory, or @NAME.

    SOURCE is not changed, and merging it again changes nothing. A word that either side has
    forgotten stays forgotten.
    """
    with (
        closing(maintenance.open_merge_source(resolve_profile_directory(source))) as other,
        open_profile(profile, "create") as database,
    ):
        maintenance.merge_source(database, other, restore_erased)
        summary = maintenance.get_summary(database)
    words = format_count(summary.learned_words + summary.added_words, "word")
    counts = format_count(summary.grams, "count")
    click.echo(f"Merged. The profile has {words} of your own and {counts}.")


@profile.command()
@profile_option
@click.option("--yes", "-y", is_flag=True, help="Do not ask for confirmation.")
def erase(profile: str | None, yes: bool) -> None:
    """Erase all data in a profile, also in the programs that are using it now."""
    directory = resolve_profile_directory(profile)
    shown_path = escape_controls(str(directory))
    if not ((directory / DATABASE_NAME).exists() or list_quarantined_files(directory)):
        click.echo(f"There is no profile in {shown_path}.")
        return
    if not yes:
        click.confirm(f"Erase all words, counts and imports in {shown_path}?", abort=True)
    if warning := erase_profile(directory):
        print_warning(warning)
    click.echo(f"Erased {shown_path}. Backups and exports are yours to delete.")
