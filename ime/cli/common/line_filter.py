"""The input and output loop of commands that print one line for each line of text."""

from collections.abc import Callable, Iterable, Sequence

from ime.cli.common.line_input import read_input_batches
from ime.files.control_characters import replace_control_characters
from ime.files.text import write_stdout


def run_line_filter(
    arguments: Sequence[str], encoding: str, transform: Callable[[Sequence[str]], Iterable[str]]
) -> None:
    """Print `transform(lines)` for `arguments`, or else for each batch of standard input.

    Control characters other than tab are printed as U+FFFD.
    """
    for lines in read_input_batches(arguments, encoding, "text"):
        output_lines = (
            replace_control_characters(line, _mask_control) for line in transform(lines)
        )
        write_stdout("".join([f"{line}\n" for line in output_lines]))


def _mask_control(character: str) -> str:
    return character if character == "\t" else "\ufffd"
