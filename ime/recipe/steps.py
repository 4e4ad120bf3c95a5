"""The steps of `ime recipe train`, each of which makes one of the bundled model files.

The large trainers run as `ime` subprocesses, so each returns its memory before the next starts.
"""

import subprocess
import sys
from collections.abc import Callable
from itertools import islice
from pathlib import Path

from ime.errors import ImeError
from ime.files.atomic import write_atomically
from ime.recipe.manifest import read_manifest

_MAX_UNSAMPLED_BYTES = 60_000_000  # the vector trainers hold their corpus in memory
_SAMPLE_STRIDE = 3  # blocks of a larger file
_LSTM_OPTIONS = ["--epochs", "1", "--overlap", "2"]
_CBOW_OPTIONS = ["--words", "100000", "--min-count", "3", "--epochs", "2", "--sample", "2e-5"]
_PREDICTOR_OPTIONS = ["--words", "55900", "--epochs", "2"]
_BERT_MINUTES = 42


class RecipeRunner:
    """Reads `input_directory`, and keeps intermediate files in its subdirectory `work`."""

    def __init__(
        self,
        input_directory: Path,
        output_directory: Path,
        recipe_directory: Path,
        minutes: float | None,
    ) -> None:
        self._input_directory, self._output_directory = input_directory, output_directory
        self._recipe_directory, self._minutes = recipe_directory, minutes
        self._work_directory = input_directory / "work"
        self._lexicon_path = output_directory / "words.bin"

    def run_step(self, name: str) -> bool:
        """Run one of `STEP_NAMES`. Returns False, at once, if its file is already complete."""
        output_path = self._output_directory / f"{name}.bin"
        if output_path.exists() and not Path(f"{output_path}.checkpoint").exists():
            return False
        if not (self._input_directory / "corpus").is_dir():
            raise ImeError(f"{self._input_directory} has no corpus: run `ime recipe fetch` first")
        for directory in (self._output_directory, self._work_directory):
            directory.mkdir(parents=True, exist_ok=True)
        _STEPS[name](self, output_path)
        return True

    def _build_lexicon_and_trigram(self, output_path: Path) -> None:
        options = ["--recipe", str(self._recipe_directory), "-o", str(output_path.parent)]
        _run_ime("ngram", "rebuild", self._input_directory, *options)

    def _build_phrase_tables(self, output_path: Path) -> None:
        from ime.recipe.phrases import build_phrase_tables

        build_phrase_tables(self._input_directory, self._lexicon_path, output_path)

    def _build_english_model(self, output_path: Path) -> None:
        from ime.recipe.english_model import build_english_model

        build_english_model(self._input_directory, output_path)

    def _build_name_model(self, output_path: Path) -> None:
        from ime.recipe.name_model import build_name_model

        build_name_model(self._input_directory, output_path)

    def _train_lstm(self, output_path: Path) -> None:
        options = [*_LSTM_OPTIONS, *self._make_source_options(1), *self._make_time_options()]
        _run_ime("train", "rnnlm", *self._list_corpus(), *options, "-o", output_path)

    def _train_vectors(self, output_path: Path) -> None:
        corpus: list[str | Path] = [*self._sample_corpus(), "--lexicon", self._lexicon_path]
        cbow_path, int4_path = self._work_directory / "cbow.bin", self._work_directory / "int4.bin"
        if not int4_path.exists():
            options = [*_CBOW_OPTIONS, "--add-outputs", *self._make_source_options(1)]
            _run_ime("train", "cbow", *corpus, *options, "-o", cbow_path)
            _run_ime("vectors", "convert", cbow_path, "--half-bytes", "-o", int4_path)
        # Flatter weights, because the predictor would memorise the rare pairs of a repeated source.
        options = [*_PREDICTOR_OPTIONS, *self._make_source_options(0.5), *self._make_time_options()]
        _run_ime("vectors", "add-predictor", int4_path, *corpus, *options, "-o", output_path)

    def _train_bert_adapter(self, output_path: Path) -> None:
        from ime.recipe.build import find_input

        # libime's trigram has not seen the corpus, so its errors on it are representative.
        libime_path = self._work_directory / "libime.bin"
        arpa_path = find_input(self._input_directory / "libime" / "trigram.arpa")
        _run_ime("ngram", "convert", arpa_path, "-o", libime_path)
        options = [*self._make_source_options(1), "--minutes", str(self._minutes or _BERT_MINUTES)]
        options += ["--mistakes-of", str(libime_path), "--overlap", "2"]
        _run_ime("train", "bert", *self._sample_corpus(), *options, "-o", output_path)

    def _list_corpus(self) -> list[Path]:
        from ime.recipe.corpus_groups import list_corpus_files

        return list_corpus_files(self._input_directory / "corpus")

    def _sample_corpus(self) -> list[Path]:
        """List the corpus files, with a sample of the same name in place of each large one."""
        from ime.models.corpus import read_blocks

        paths = self._list_corpus()
        for index, path in enumerate(paths):
            if path.suffix == ".txt" and path.stat().st_size > _MAX_UNSAMPLED_BYTES:
                paths[index] = self._work_directory / path.name
                with write_atomically(paths[index]) as stream:
                    blocks = islice(read_blocks(path), 0, None, _SAMPLE_STRIDE)
                    stream.writelines(map(str.encode, blocks))
        return paths

    def _make_source_options(self, exponent: float) -> list[str]:
        """Write the manifest's weights, raised to `exponent`, as a file for `--sources`."""
        path = self._work_directory / f"weights-{exponent}.toml"
        texts = read_manifest(self._recipe_directory).texts
        lines = [f'"{text.name}.txt*" = {text.weight**exponent:.2f}\n' for text in texts]
        path.write_text("".join(lines), encoding="utf-8")
        return ["--sources", str(path)]

    def _make_time_options(self) -> list[str]:
        return ["--minutes", str(self._minutes)] if self._minutes else []


# By the name of the file that a step writes last, without `.bin`. Later steps read words.bin.
_STEPS: dict[str, Callable[[RecipeRunner, Path], None]] = {
    "words": RecipeRunner._build_lexicon_and_trigram,
    "phrases": RecipeRunner._build_phrase_tables,
    "english": RecipeRunner._build_english_model,
    "names": RecipeRunner._build_name_model,
    "rnnlm": RecipeRunner._train_lstm,
    "vectors": RecipeRunner._train_vectors,
    "bert-adapter": RecipeRunner._train_bert_adapter,
}
STEP_NAMES = tuple(_STEPS)


def _run_ime(*arguments: str | Path) -> None:
    if status := subprocess.run([sys.executable, "-m", "ime", *arguments]).returncode:
        raise ImeError(f"`ime {arguments[0]} {arguments[1]}` exited with status {status}")
