"""`ime recipe`: fetches the sources of the default model, and trains it."""

from pathlib import Path

import click

from ime.cli.common.progress import show_progress
from ime.files.bundled import get_bundled_path
from ime.recipe.steps import STEP_NAMES, RecipeRunner

_input_directory_argument = click.argument("input_directory", metavar="INPUTS", type=Path)
_recipe_option = click.option(
    "--recipe",
    "recipe_directory",
    type=Path,
    metavar="DIRECTORY",
    default=lambda: get_bundled_path("recipe.toml").parent,
    help="Read sources.toml and the other recipe files from here, not from the installed model.",
)


@click.group()
def recipe() -> None:
    """Rebuild the default model from its public sources."""


@recipe.command()
@_input_directory_argument
@_recipe_option
@click.option(
    "--mirror",
    "mirror_templates",
    metavar="PATH",
    multiple=True,
    help="A local git repository to try first. {owner} and {name} stand for parts of the URL.",
)
def fetch(input_directory: Path, recipe_directory: Path, mirror_templates: tuple[str, ...]) -> None:
    """Download the sources that sources.toml lists, and extract their text into INPUTS.

    Downloads are kept in INPUTS/cache. Running it again continues an interrupted run.
    """
    from ime.recipe.download.fetch import SourceFetcher
    from ime.recipe.manifest import read_manifest

    manifest = read_manifest(recipe_directory)
    with show_progress() as report_progress:
        SourceFetcher(input_directory, mirror_templates, report_progress).fetch_all(manifest)


@recipe.command()
@_input_directory_argument
@click.argument("output_directory", metavar="OUTPUT", type=Path)
@_recipe_option
@click.option(
    "--step",
    "step_names",
    type=click.Choice(STEP_NAMES),
    multiple=True,
    help="Run only this step. May be repeated.",
)
@click.option(
    "--minutes",
    type=click.FloatRange(0, min_open=True),
    help="The time limit of each neural network's training.",
)
def train(
    input_directory: Path,
    output_directory: Path,
    recipe_directory: Path,
    step_names: tuple[str, ...],
    minutes: float | None,
) -> None:
    """Train the model files from INPUTS, which `ime recipe fetch` filled, into OUTPUT.

    A step whose file exists in OUTPUT is skipped, and an interrupted one resumes.
    """
    runner = RecipeRunner(input_directory, output_directory, recipe_directory, minutes)
    for name in STEP_NAMES:
        if name in (step_names or STEP_NAMES):
            click.echo(f"{name}: {'trained' if runner.run_step(name) else 'exists, skipped'}")
