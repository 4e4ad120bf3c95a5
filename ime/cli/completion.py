"""`ime completion`: click's shell completion, with file names as the fallback."""

import click
from click import shell_completion
from click.shell_completion import CompletionItem, ShellComplete

from ime.cli import COMMANDS, COMPLETION_VARIABLE


class _FileFallbackCompletion(ShellComplete):
    """Completes a file name when no command, option or value matches."""

    def get_completions(self, args: list[str], incomplete: str) -> list[CompletionItem]:
        is_option = incomplete.startswith("-")
        if (args[0] not in COMMANDS) if args else is_option:
            args = ["edit", *args]  # `ime FILE` and `ime --OPTION` run the editor
        items = super().get_completions(args, incomplete)
        return items if items or is_option else [CompletionItem(incomplete, "file")]


class _BashCompletion(_FileFallbackCompletion, shell_completion.BashComplete):
    pass


class _ZshCompletion(_FileFallbackCompletion, shell_completion.ZshComplete):
    pass


class _FishCompletion(_FileFallbackCompletion, shell_completion.FishComplete):
    pass


_COMPLETION_CLASSES = {
    each.name: each for each in (_BashCompletion, _ZshCompletion, _FishCompletion)
}


def register_completion_classes() -> None:
    """Replace click's completion classes. Call it before click handles a shell's request."""
    for completion_class in _COMPLETION_CLASSES.values():
        shell_completion.add_completion_class(completion_class)


@click.command()
@click.argument("shell", type=click.Choice(list(_COMPLETION_CLASSES)))
@click.pass_context
def completion(context: click.Context, shell: str) -> None:
    """Print the script that lets a shell complete commands and options."""
    root_command = context.find_root().command
    click.echo(_COMPLETION_CLASSES[shell](root_command, {}, "ime", COMPLETION_VARIABLE).source())
