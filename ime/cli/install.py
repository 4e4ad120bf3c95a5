"""`ime models install`."""

from pathlib import Path

import click

from ime.cli.common.progress import show_progress
from ime.cli.train.neural_options import base_model_option
from ime.errors import ImeError
from ime.files.bert import KIND, get_installed_bert_path
from ime.files.bundled import get_bundled_path
from ime.files.output_guard import check_output_path, make_model_format
from ime.training.extras import require_extra


@click.command()
@click.argument("name", type=click.Choice(["bert"]), metavar="bert")
@base_model_option
@click.option(
    "--adapter",
    "adapter_path",
    type=Path,
    help="An adapter from `ime train bert`, instead of the bundled one.",
)
def install(name: str, base_directory: Path | None, adapter_path: Path | None) -> None:
    """Install the BERT reranker, for `--reranker bert`.

    It downloads google-bert/bert-base-chinese (412 MB) from Hugging Face, applies the adapter, and
    keeps 97 MB in your data directory. Typing needs no network.
    """
    require_extra("bert", "safetensors and huggingface_hub", "safetensors", "huggingface_hub")
    from ime.models.neural.bert.adapter import check_adapter, read_adapted_model
    from ime.models.neural.bert.base import locate_base_model
    from ime.models.neural.bert.export import export_bert

    adapter_path = adapter_path or get_bundled_path("bert-adapter.bin")
    check_adapter(adapter_path)
    output = get_installed_bert_path()
    try:
        output.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise ImeError(f"cannot create {output.parent}: {error.strerror}") from error
    check_output_path(output, make_model_format(KIND), [adapter_path])
    with locate_base_model(base_directory, output.parent) as directory, show_progress() as report:
        report("Applying the adapter")
        bert = read_adapted_model(adapter_path, directory)
        report(f"Writing {output}")
        export_bert(bert, output)
    click.echo(f'Installed. Set reranker = "{name}" in your settings, or pass --reranker {name}.')
