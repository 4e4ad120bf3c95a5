"""No command of the neural models or word vectors destroys a file."""

import shutil
from pathlib import Path

import pytest
from support.bert_samples import make_corpus_text, write_random_bert
from support.cli import run_cli
from support.vector_samples import make_topic_text

from ime import ImeError
from ime.files.bert import get_installed_bert_path
from ime.files.bundled import get_bundled_path

NOTE = "2027 12\n去 银行 办 3 件 事\n"  # its first line looks like a word2vec header
TRAIN_HUANG = "train huang corpus.txt --segmented --epochs 0.05 --width 4 --hidden 4 -o out.bin"


@pytest.fixture(autouse=True)
def corpus_file(isolated_home):
    Path("corpus.txt").write_text(make_topic_text(30), encoding="utf-8")


@pytest.mark.parametrize(
    ("command", "victim"),
    [
        ("train cbow corpus.txt -o note.txt", "note.txt"),
        ("train glove corpus.txt -o note.vec", "note.vec"),
        ("train brown corpus.txt -o note.paths", "note.paths"),
        ("train senna corpus.txt -o note.bin", "note.bin"),
        ("train lbl corpus.txt -o note.bin", "note.bin"),
        ("train rnnlm corpus.txt -o note.bin", "note.bin"),
        ("train bert corpus.txt -o note.bin", "note.bin"),
        ("vectors convert vectors -o note.txt", "note.txt"),
        ("vectors convert vectors -o note.w2v", "note.w2v"),
        ("vectors add-predictor vectors corpus.txt -o note.bin", "note.bin"),
        ("similar 北京 上海 --map note.svg", "note.svg"),
        ("train lsa corpus.txt --segmented -o out.bin", "out.bin.checkpoint"),
        ("train lbl corpus.txt --segmented -o out.bin", "out.bin.checkpoint"),
        ("train hlbl corpus.txt --segmented -o out.bin", "out.bin.draft"),
        (TRAIN_HUANG, "out.bin.draft"),
        (TRAIN_HUANG, "out.bin.first"),
    ],
)
def test_existing_file_of_another_kind_is_refused(command, victim):
    Path(victim).write_text(NOTE, encoding="utf-8")
    with pytest.raises(ImeError, match=victim):
        run_cli(*command.split())
    assert Path(victim).read_text(encoding="utf-8") == NOTE


def test_unrelated_teacher_file_is_refused(tmp_path):
    write_random_bert(tmp_path / "base", 0)
    Path("corpus.txt").write_text(make_corpus_text(100), encoding="utf-8")
    Path("out.bin.teacher").write_text(NOTE, encoding="utf-8")
    options = ["--teacher-minutes", 1, "--base", "base"]
    with pytest.raises(ImeError, match=r"out\.bin\.teacher"):
        run_cli("train", "rnnlm", "corpus.txt", "-o", "out.bin", *options)
    assert Path("out.bin.teacher").read_text(encoding="utf-8") == NOTE


def test_single_stage_huang_keeps_unrelated_first_file():
    Path("out.bin.first").write_text(NOTE, encoding="utf-8")
    run_cli(*TRAIN_HUANG.split(), "--prototypes", 1)
    assert Path("out.bin.first").read_text(encoding="utf-8") == NOTE


def test_map_refuses_svg_that_is_not_a_word_map():
    Path("logo.svg").write_text('<svg xmlns="http://www.w3.org/2000/svg"></svg>')
    with pytest.raises(ImeError, match="not a word map"):
        run_cli("similar", "北京", "上海", "--map", "logo.svg")


def test_install_refuses_model_of_another_kind():
    (installed := get_installed_bert_path()).parent.mkdir(parents=True)
    shutil.copy(get_bundled_path("bert-adapter.bin"), installed)
    with pytest.raises(ImeError, match="not a model of kind 'bert'"):
        run_cli("models", "install", "bert", "--base", ".")


@pytest.mark.parametrize("name", ["out.bin", "out.txt", "out.w2v", "out.paths"])
def test_vector_trainer_replaces_its_own_output(name):
    command = ["train", "brown", "corpus.txt", "--segmented", "-o", name, "--classes"]
    run_cli(*command, 2)
    first_content = Path(name).read_bytes()
    run_cli(*command, 5)
    assert Path(name).read_bytes() != first_content


def test_map_replaces_earlier_map():
    run_cli("similar", "北京", "上海", "--map", "map.svg")
    run_cli("similar", "苹果", "香蕉", "--map", "map.svg")
    assert "苹果" in Path("map.svg").read_text(encoding="utf-8")
