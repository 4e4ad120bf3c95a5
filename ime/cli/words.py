"""`ime words`: lists, adds, pins, forgets, imports and exports a user's words."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import click

from ime.cli.common.options import encoding_option, profile_option
from ime.cli.common.output import escape_controls, format_count, format_json_line, format_sample
from ime.cli.profile import open_profile
from ime.decoder import Models
from ime.errors import ImeError
from ime.files.atomic import save_file
from ime.files.output_guard import check_output_path
from ime.files.text import write_stdout
from ime.pinyin.script import to_simplified
from ime.profile import maintenance
from ime.profile.import_export import exporting, importing
from ime.profile.import_export.formats import BINARY_FORMATS, IMPORT_FORMATS, read_dictionary
from ime.profile.import_export.readings import ReadingResolver
from ime.profile.import_export.rows import UnusableEntryError
from ime.profile.learning.forgetting import DeletionReport, is_builtin_word
from ime.profile.records import UserWord

_MAX_ROW_NUMBERS_SHOWN = 3  # per reason for skipping
_MAX_QUOTED_LENGTH = 80  # characters of an argument in an error message

_own_option = click.option("--own", is_flag=True, help="Leave out the imported words.")


class _ListedEntry(NamedTuple):
    """A line of `ime words list`. The field names are the keys of its JSON."""

    text: str
    reading: str  # for a pin, its keys
    number: int  # a word's count, or a pin's position from 1
    source: str  # "learned", "added", "pinned", or the name of an imported dictionary


@contextmanager
def _report_unusable_entry(argument: str) -> Iterator[None]:
    try:
        yield
    except UnusableEntryError as error:
        raise ImeError(f"cannot use {argument[:_MAX_QUOTED_LENGTH]!r}: {error}") from None


def _format_entry_counts(word_count: int, pin_count: int, pin_noun: str) -> str:
    """Return a text such as "2 words and 1 pin", without the part whose count is 0."""
    counts = ((word_count, "word"), (pin_count, pin_noun))
    return " and ".join(format_count(count, noun) for count, noun in counts if count)


@click.group()
def words() -> None:
    """List, add, pin, forget, import or export your own words."""


@words.command("list")
@click.argument("pattern", default="")
@profile_option
@_own_option
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object per line.")
def list_words(pattern: str, profile: str | None, own: bool, as_json: bool) -> None:
    """List the words whose text or reading contains PATTERN.

    The columns are word, reading, count and source; for a pin, text, keys and position.
    """
    with open_profile(profile, "read") as database:
        entries = [
            _ListedEntry(pin.text, pin.keys, pin.position + 1, "pinned")
            for pin in exporting.read_pins(database)
        ]
        entries += map(_ListedEntry._make, exporting.read_words(database, include_imported=not own))
    letters = pattern.lower().replace(" ", "").replace("'", "")
    lines = (
        format_json_line(entry._asdict())
        if as_json
        else "\t".join(escape_controls(str(field)) for field in entry)
        for entry in entries
        if pattern in entry.text or letters in entry.reading.lower().replace(" ", "")
    )
    write_stdout("".join(f"{line}\n" for line in lines))


@words.command()
@click.argument("word")
@click.argument("reading", nargs=-1)
@profile_option
def add(word: str, reading: tuple[str, ...], profile: str | None) -> None:
    """Add a WORD. Without a READING, such as li xiao yi, it gets its most probable one."""
    word = word.strip()
    resolver = ReadingResolver(Models(reranker="none"))
    with _report_unusable_entry(word):
        user_word = UserWord(word, resolver.resolve_reading(word, " ".join(reading)), added=True)
    with open_profile(profile, "create") as database:
        maintenance.add_word(database, user_word)
    click.echo(f"Added {user_word.text} ({user_word.reading})")


@words.command()
@click.argument("keys")
@click.argument("text")
@profile_option
@click.option(
    "--position", type=click.IntRange(1, 100), default=1, help="The position among the candidates."
)
@click.option("--remove", is_flag=True, help="Remove the pin, and keep what was learned.")
def pin(keys: str, text: str, profile: str | None, position: int, remove: bool) -> None:
    """Put TEXT first whenever exactly these KEYS are typed."""
    if text.isascii() and not keys.isascii():  # keys are ASCII, so the arguments were swapped
        keys, text = text, keys
    with _report_unusable_entry(f"{keys} {text}"):
        phrase = importing.make_pinned_phrase(keys, text, position - 1)
    with open_profile(profile, "modify" if remove else "create") as database:
        (maintenance.unpin_phrase if remove else maintenance.pin_phrase)(database, phrase)
    click.echo(f"{'Unpinned' if remove else 'Pinned'} {escape_controls(text)} for {keys}")


@words.command()
@click.argument("texts", nargs=-1, metavar="WORD...")
@profile_option
@click.option("--containing", is_flag=True, help="Also remove longer words and pins with WORD.")
@click.option("--dictionary", metavar="NAME", help="Remove a whole import instead.")
def forget(
    texts: tuple[str, ...], profile: str | None, containing: bool, dictionary: str | None
) -> None:
    """Remove all that the profile stores about each WORD, and keep merges from restoring it.

    A built-in word is demoted until you select it again.
    """
    if not (texts or dictionary) or not all(map(str.strip, texts)):
        raise ImeError("name the words to forget, or a --dictionary")
    # The profile stores simplified text, but an imported or added word may be traditional.
    forms = {text: (text, to_simplified(text)) for text in map(str.strip, texts)}
    all_forms = [form for pair in forms.values() for form in pair]
    models = Models(reranker="none")
    # A demotion adds data, so it may create the default profile, whose name cannot be mistyped.
    may_create = profile is None and any(is_builtin_word(models, form) for form in all_forms)
    messages = []
    with open_profile(profile, "create" if may_create else "modify") as database:
        if dictionary:
            word_count = maintenance.remove_dictionary(database, models, dictionary)
            messages.append(f"Forgot {dictionary}: removed {format_count(word_count, 'word')}")
        if texts:
            reports = maintenance.forget_texts(database, models, all_forms, containing)
            messages += _describe_deletions(reports, forms)
    click.echo("\n".join(map(escape_controls, messages)))


def _describe_deletions(
    reports: list[DeletionReport], forms: dict[str, tuple[str, str]]
) -> Iterator[str]:
    """Yield a line per text that was found, and per argument found in neither of its `forms`."""
    found_texts = {report.text for report in reports if not report.is_unknown}
    unknown_arguments = {text for text, pair in forms.items() if found_texts.isdisjoint(pair)}
    for report in reports:
        if report.text in found_texts or report.text in unknown_arguments or report.kept_texts:
            yield report.format_message()


@words.command("import")
@click.argument("files", nargs=-1, required=True, type=click.Path(path_type=Path))
@profile_option
@click.option(
    "--format", "format_name", type=click.Choice(IMPORT_FORMATS), help="Detected by default."
)
@encoding_option
@click.option(
    "--traditional/--no-traditional",
    default=None,
    help="Whether to convert the words to simplified characters. Detected by default.",
)
def import_words(
    files: tuple[Path, ...],
    profile: str | None,
    format_name: str | None,
    encoding: str,
    traditional: bool | None,
) -> None:
    """Import other input methods' dictionaries and exports, word lists, or tables.

    The words are added to those of an earlier file of the same name.
    """
    models = Models(reranker="none")
    resolver = ReadingResolver(models)
    for file in files:
        dictionary = read_dictionary(file, format_name, encoding)
        parsed = importing.parse_rows(dictionary.rows, resolver, traditional)
        name = escape_controls(file.name)
        reasons = list(_describe_skipped_rows(parsed.skipped_rows, dictionary.format_name))
        if not parsed.words and not parsed.phrases:
            message = f"{name}, read as {dictionary.format_name}, has no words to import"
            raise ImeError("; ".join([message, *reasons]))
        with open_profile(profile, "create") as database:
            importing.store_dictionary(database, name, parsed, models)
        conversion = ", converted from traditional characters" if parsed.is_traditional else ""
        imported = _format_entry_counts(len(parsed.words), len(parsed.phrases), "phrase")
        skipped = format_count(sum(map(len, parsed.skipped_rows.values())), "row")
        summary = f"{name} ({dictionary.format_name}{conversion}): imported {imported}"
        click.echo("\n  ".join([f"{summary}, skipped {skipped}", *reasons]))


def _describe_skipped_rows(skipped_rows: dict[str, list[int]], format_name: str) -> Iterator[str]:
    """Yield a line for each reason in `skipped_rows`, with the first of its row numbers."""
    unit = "entry" if format_name in BINARY_FORMATS else "line"
    for reason, row_numbers in skipped_rows.items():
        sample = format_sample(row_numbers, _MAX_ROW_NUMBERS_SHOWN)
        yield f"{len(row_numbers):,} skipped: {reason} ({unit} {sample})"


@words.command()
@click.argument("file", required=False, type=click.Path(path_type=Path))
@profile_option
@click.option(
    "--format",
    "format_name",
    type=click.Choice(exporting.EXPORT_FORMATS),
    help="By default rime if FILE ends in .yaml, csv if it ends in .csv, and otherwise text.",
)
@_own_option
def export(file: Path | None, profile: str | None, format_name: str | None, own: bool) -> None:
    """Write the words and pins to FILE or standard output.

    `ime words import` reads every format back, and `rime_dict_manager -i` reads the text format.
    """
    file = None if str(file) == "-" else file
    if file:
        check_output_path(file, exporting.EXPORT_OUTPUT_FORMAT)
    with open_profile(profile, "read") as database:
        pins = exporting.read_pins(database)
        all_words = exporting.read_words(database, include_imported=not own)
        distinct_words = exporting.remove_duplicates(all_words)
    file_name = file.name if file else "ime"
    format_name = format_name or exporting.get_default_format(file_name)
    text = exporting.format_export(distinct_words, pins, format_name, file_name)
    if file is None:
        write_stdout(text)
        return
    if not distinct_words and not pins:
        raise ImeError(f"the profile has no words or pins to export, so {file} was not written")
    save_file(file, text.encode(), mode=0o600)
    exported = _format_entry_counts(len(distinct_words), len(pins), "pin")
    click.echo(f"Exported {exported} to {escape_controls(str(file))}")
