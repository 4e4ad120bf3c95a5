import shutil

import pytest
from support.cli import run_cli

from ime import Config, Engine, ImeError
from ime.files.bundled import get_bundled_path


@pytest.fixture
def input_directory(tmp_path):
    files = {
        "corpus/chat--a.txt": "你好吗\n",
        "word-lists/phrases--a.txt": "数学公式\tshù xué gōng shì\t500\n",
    }
    for name, text in files.items():
        (tmp_path / "inputs" / name).parent.mkdir(parents=True)
        (tmp_path / "inputs" / name).write_text(text, encoding="utf-8")
    return tmp_path / "inputs"


def test_step_writes_a_file_that_the_engine_loads(input_directory, tmp_path):
    shutil.copy(get_bundled_path("words.bin"), tmp_path)
    run_cli("recipe", "train", input_directory, tmp_path, "--step", "phrases")
    engine = Engine(config=Config(reranker=str(tmp_path / "phrases.bin")))
    assert engine.convert("shuxuegongshi")[0].text == "数学公式"


def test_step_whose_file_exists_is_skipped(input_directory, tmp_path):
    (tmp_path / "words.bin").write_bytes(b"mine")
    output = run_cli("recipe", "train", input_directory, tmp_path, "--step", "words")
    assert (output, (tmp_path / "words.bin").read_bytes()) == ("words: exists, skipped\n", b"mine")


def test_inputs_without_a_corpus_are_refused(tmp_path):
    with pytest.raises(ImeError, match="run `ime recipe fetch` first"):
        run_cli("recipe", "train", tmp_path / "absent", tmp_path / "output")
