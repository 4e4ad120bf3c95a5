"""Trains each interpolated model on the whole corpus within a memory limit, and reranks with it.

If a trainer refuses the limit, it is run again with the limit that its error message names.
"""

import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import click
from training import ResourceUsage, measure_command

from ime.files.model_registry import MODEL_TYPES

MODEL_KINDS = [
    kind
    for kind, model_type in MODEL_TYPES.items()
    if (model_type.language_model_loader or "").startswith("ime.models.interpolated.")
]
IME_COMMAND = sys.executable, "-m", "ime"
CLAUSES_PER_SET = 200


def train_model(
    kind: str, corpus_paths: list[Path], model_path: Path, memory_limit: str
) -> tuple[str, ResourceUsage]:
    """Return the limit that the trainer accepted, and what that run used."""
    command = *IME_COMMAND, "train", kind, *corpus_paths, "-o", model_path
    while True:
        try:
            return memory_limit, measure_command(*command, "--memory", memory_limit)
        except click.ClickException as error:
            if not (match := re.search(r"need --memory (\w+)", error.message)):
                raise
            click.echo(error.message, err=True)
            memory_limit = match[1]


def measure_error_percent(model: Path | str, cases_path: Path) -> float:
    output = subprocess.check_output([*IME_COMMAND, "eval", model, cases_path, "--json"])
    return float(json.loads(output)[str(cases_path)]["character_errors_percent"])


@click.command(help=__doc__)
@click.argument("kinds", nargs=-1, type=click.Choice(MODEL_KINDS))
@click.option(
    "--shared", type=Path, default=Path("../shared"), help="The directory of corpus/ and eval/."
)
@click.option("--files", default="*.xz", show_default=True, help="A glob of the corpus files.")
@click.option("--memory", default="512M", show_default=True, help="The memory limit.")
def main(kinds: tuple[str, ...], shared: Path, files: str, memory: str) -> None:
    corpus_paths = sorted((shared / "corpus").glob(files))
    with tempfile.TemporaryDirectory(dir=".") as directory:
        cases_path = Path(directory, "rows.tsv")
        clause_sets = [path.read_bytes().splitlines() for path in shared.glob("eval/clauses/*.tsv")]
        lines = [line for clause_set in clause_sets for line in clause_set[:CLAUSES_PER_SET]]
        cases_path.write_bytes(b"\n".join(lines))
        baseline_percent = measure_error_percent("rnnlm", cases_path)
        click.echo(f"bundled reranker alone: {baseline_percent:.2f}% errors")
        for kind in kinds or MODEL_KINDS:
            model_path = Path(directory, f"{kind}.bin")
            limit, usage = train_model(kind, corpus_paths, model_path, memory)
            megabytes = model_path.stat().st_size / 1e6
            percent = measure_error_percent(model_path, cases_path)
            click.echo(f"{kind}, {limit}: {usage}, file {megabytes:,.0f} MB, {percent:.2f}% errors")
            model_path.unlink()


if __name__ == "__main__":
    main()
