"""The trainers of interpolated models and taggers replace only an older model of their kind."""

from pathlib import Path

import pytest
from support.cli import run_cli
from support.interpolated_samples import INTERPOLATED_MODELS

from ime import ImeError
from ime.files.model_file import read_model_kind, write_model

TAGGERS = ["hmm", "memm", "crf", "senna-window", "senna-sentence"]

pytestmark = pytest.mark.usefixtures("isolated_home")


@pytest.fixture(autouse=True)
def _input_files(tmp_path):
    (tmp_path / "corpus.conll").write_text("a X\nb Y\n")
    (tmp_path / "notes.txt").write_text("my notes")
    (tmp_path / "vectors.txt").write_text("a 1 0\nb 0 1\n")
    write_model(tmp_path / "other.bin", "vectors", 1, {})
    (tmp_path / "profile").mkdir()
    (tmp_path / "profile/profile.sqlite").write_text("a profile")


@pytest.mark.parametrize("name", [*INTERPOLATED_MODELS, *TAGGERS])
@pytest.mark.parametrize(
    ("output", "message"),
    [
        ("corpus.conll", "also an input"),
        ("notes.txt", "is not a model of kind"),
        ("other.bin", "is not a model of kind"),
        ("profile/profile.sqlite", "inside the profile"),
    ],
)
def test_trainer_refuses_output_and_leaves_it_unchanged(name, output, message):
    contents = Path(output).read_bytes()
    with pytest.raises(ImeError, match=message):
        run_cli("train", name, "corpus.conll", "-o", output)
    assert Path(output).read_bytes() == contents


@pytest.mark.parametrize(("name", "option"), [("crf", "--vectors"), ("skip", "--lexicon")])
def test_trainer_refuses_output_that_an_option_reads(name, option):
    with pytest.raises(ImeError, match="also an input"):
        run_cli("train", name, "corpus.conll", option, "vectors.txt", "-o", "vectors.txt")


def test_trainer_keeps_foreign_file_at_checkpoint_path():
    Path("model.bin.checkpoint").write_text("my notes")
    with pytest.raises(ImeError, match="cannot resume"):
        run_cli("train", "crf", "corpus.conll", "-o", "model.bin")
    assert Path("model.bin.checkpoint").read_text() == "my notes"


@pytest.mark.parametrize(("name", "kind"), [("skip", "skip"), ("hmm", "tagger")])
def test_trainer_replaces_model_of_its_kind(name, kind):
    write_model("model.bin", kind, 1, {})
    old_contents = Path("model.bin").read_bytes()
    run_cli("train", name, "corpus.conll", "--segmented", "-o", "model.bin")
    assert read_model_kind("model.bin") == kind
    assert Path("model.bin").read_bytes() != old_contents


@pytest.mark.parametrize("name", INTERPOLATED_MODELS)
def test_empty_corpus_is_refused_without_writing_output(name):
    Path("empty.txt").write_text("\n\n")
    with pytest.raises(ImeError, match="no text"):
        run_cli("train", name, "empty.txt", "--segmented", "-o", "model.bin")
    assert not Path("model.bin").exists()
