"""The `ime` command."""

import gc
import os
import sys

import click

from ime.cli.common.output import print_warning
from ime.cli.common.root_group import RootGroup
from ime.cli.common.standard_streams import guard_standard_streams
from ime.errors import ImeError
from ime.translation import get_language

COMPLETION_VARIABLE = "_IME_COMPLETE"  # set by the script that `ime completion` prints
_GC_THRESHOLD = 100_000  # allocations; start-up creates about 50,000 objects that are never garbage
COMMANDS = {
    "edit": "ime.cli.edit:edit",
    "run": "ime.cli.run:run",
    "convert": "ime.cli.convert:convert",
    "learn": "ime.cli.learn:learn",
    "words": "ime.cli.words:words",
    "migrate": "ime.cli.migrate:migrate",
    "profile": "ime.cli.profile:profile",
    "editor": "ime.cli.editor:editor",
    "lsp": "ime.cli.lsp:lsp",
    "serve": "ime.cli.serve:serve",
    "desktop": "ime.cli.desktop:desktop",
    "ibus": "ime.cli.ibus:ibus",
    "settings": "ime.cli.settings:settings",
    "config": "ime.cli.settings:config_command",
    "completion": "ime.cli.completion:completion",
    "doctor": "ime.cli.doctor:doctor",
    "models": "ime.cli.models:models",
    "eval": "ime.cli.evaluate:evaluate",
    "score": "ime.cli.score:score",
    "segment": "ime.cli.segment:segment",
    "tag": "ime.cli.tag:tag",
    "train": "ime.cli.train:train",
    "ngram": "ime.cli.ngram:ngram",
    "recipe": "ime.cli.recipe:recipe",
    "similar": "ime.cli.similar:similar",
    "vectors": "ime.cli.vectors:vectors_group",
    "tune": "ime.cli.tune:tune",
}


@click.group(
    cls=RootGroup,
    lazy_commands=COMMANDS,
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="ime")
def cli() -> None:
    """A pinyin input method for terminals and editors.

    With no command, `ime [FILE]` starts the editor.
    """


def main() -> None:
    """Run the command in `sys.argv`. An `ImeError` becomes one line and exit status 1."""
    if COMPLETION_VARIABLE in os.environ:
        from ime.cli.completion import register_completion_classes

        register_completion_classes()
    if get_language():
        from ime.cli.common.localisation import install_translations

        install_translations(cli)
    gc.set_threshold(_GC_THRESHOLD)
    try:
        with guard_standard_streams():
            cli(prog_name="ime", complete_var=COMPLETION_VARIABLE)
    except ImeError as error:
        print_warning(str(error))
        sys.exit(1)
    finally:
        # Freezing skips the collection at exit. PyTorch's compiler reports frozen objects as leaks.
        if "torch" not in sys.modules:
            gc.freeze()
