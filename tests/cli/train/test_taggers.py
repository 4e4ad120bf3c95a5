"""Taggers learn known patterns through `ime train`, `ime tag` and `ime eval`."""

import json
import random
import subprocess
import sys
from functools import cache

import numpy as np
import pytest
from support.cli import run_cli
from support.tagger_samples import generate_entity_sentences, write_conll

from ime import Config, Engine
from ime.errors import ImeError
from ime.files.model_file import read_model, write_model
from ime.models.taggers.storage import KIND, VERSION, open_tagger
from ime.pinyin.lexicon import LexiconEntry, write_lexicon

TAGGERS = ["hmm", "memm", "crf", "senna-window", "senna-sentence"]
WORD_TAGGERS = [*TAGGERS, "senna-window --likelihood word"]
HOMOPHONES = {"ta": "他她", "shi": "是市诗", "hao": "好号", "ma": "马妈", "li": "里梨", "wo": "我"}
RAW_TEXT = "他是马，她诗号。他是！她诗，他是好马？她诗号梨\n" * 100


def get_small_options(name, epochs=8):
    """Return options with which a tagger learns these patterns quickly."""
    return ["--hidden", 32, "--dimensions", 12, "--epochs", epochs] if "senna" in name else []


def evaluate_model(model, path):
    return json.loads(run_cli("eval", model, path, "--json"))[str(path)]


def tag_text(model, text, *options):
    path = model.with_name("input.txt")
    path.write_text(text, "utf-8")
    return run_cli("tag", model, path, *options)


def write_pinyin_lexicon(directory):
    entries = [
        LexiconEntry(hanzi, (syllable,), 0, -3)
        for syllable, homophones in HOMOPHONES.items()
        for hanzi in homophones
    ]
    write_lexicon(directory / "words.bin", entries)
    return directory / "words.bin"


def train_pinyin_tagger(name, directory, text=RAW_TEXT):
    (directory / "raw.txt").write_text(text, "utf-8")
    options = ["--lexicon", write_pinyin_lexicon(directory), *get_small_options(name)]
    run_cli("train", name, directory / "raw.txt", "-o", directory / "model", *options)
    return directory / "model"


@pytest.fixture(scope="module")
def entities_path(tmp_path_factory):
    path = tmp_path_factory.mktemp("entities") / "train.txt"
    return write_conll(path, generate_entity_sentences(200, 0))


@pytest.fixture(scope="module")
def get_word_tagger(entities_path, tmp_path_factory):
    """A function that returns the path of a named-entity tagger, which it trains only once."""

    @cache
    def train_word_tagger(name):
        model = tmp_path_factory.mktemp("words") / "model"
        run_cli("train", *name.split(), entities_path, "-o", model, *get_small_options(name))
        return model

    return train_word_tagger


@pytest.fixture(scope="module")
def get_pinyin_tagger(tmp_path_factory):
    """A function that returns the path of a tagger of `RAW_TEXT`, which it trains only once."""
    return cache(lambda name: train_pinyin_tagger(name, tmp_path_factory.mktemp("pinyin")))


@pytest.fixture(scope="module", params=TAGGERS)
def reranked_engine(request, get_pinyin_tagger, tmp_path_factory):
    model = tmp_path_factory.mktemp("reranker") / "model"
    model.write_bytes(get_pinyin_tagger(request.param).read_bytes())
    model.with_name("model.weights").write_text("trigram 1\nspelling 1\ntagger 1\n")
    return Engine(config=Config(reranker=str(model)))


@pytest.mark.parametrize("name", WORD_TAGGERS)
def test_word_tagger_scores_100_percent_on_new_entity_sentences(name, get_word_tagger, tmp_path):
    path = write_conll(tmp_path / "test.txt", generate_entity_sentences(50, 1))
    metrics = evaluate_model(get_word_tagger(name), path)
    assert metrics["span_f1_percent"] == metrics["accuracy_percent"] == 100


@pytest.mark.parametrize("name", WORD_TAGGERS)
def test_tag_prints_tag_of_each_word(name, get_word_tagger):
    output = tag_text(get_word_tagger(name), "mr oak said the oak\n")
    assert output.split()[1::2] == ["B-PER", "I-PER", *"OOO"]


@pytest.mark.parametrize("name", WORD_TAGGERS)
def test_training_leaves_no_checkpoint(name, get_word_tagger):
    assert not list(get_word_tagger(name).parent.glob("*.checkpoint"))


@pytest.mark.parametrize("name", TAGGERS)
def test_tag_converts_pinyin_and_keeps_other_text(name, get_pinyin_tagger):
    output = tag_text(get_pinyin_tagger(name), "tashima, ta shi'hao li\nwo vv Ta\n")
    assert output == "他是马, 她诗号梨\n我 vv Ta\n"  # 我 is only in the lexicon


def test_reranker_promotes_text_of_its_corpus(reranked_engine):
    assert Engine().convert("tashima")[0].text != "他是马"
    assert reranked_engine.convert("tashima")[0].text == "他是马"


@pytest.mark.parametrize(("context", "expected"), [("她", "诗"), ("他", "是")])
def test_reranker_uses_left_context(reranked_engine, context, expected):
    assert reranked_engine.convert("shi", context=context)[0].text == expected


def test_reranker_accepts_english_and_abbreviated_keys(reranked_engine):
    assert reranked_engine.convert("womaileiPadhexg")


def test_eval_reports_hanzi_accuracy_on_running_text(get_pinyin_tagger, tmp_path):
    (tmp_path / "text.txt").write_text("他是马，她是马。", "utf-8")
    metrics = evaluate_model(get_pinyin_tagger("hmm"), tmp_path / "text.txt")
    assert metrics["accuracy_percent"] == pytest.approx(500 / 6)


def test_eval_reports_standalone_accuracy_on_conversion_rows(get_pinyin_tagger, tmp_path):
    (tmp_path / "rows.tsv").write_text("\ttashima\t他是马\n\ttashima\t她是马\n", "utf-8")
    metrics = evaluate_model(get_pinyin_tagger("hmm"), tmp_path / "rows.tsv")
    assert metrics["alone_rows_right_percent"] == 50


def test_senna_tags_standard_input_without_pytorch(get_pinyin_tagger):
    script = "import sys; sys.modules['torch'] = None; from ime.cli import main; main()"
    command = [sys.executable, "-c", script, "tag", get_pinyin_tagger("senna-sentence")]
    assert subprocess.check_output(command, input=b"tashima\n").decode() == "他是马\n"


def generate_role_sentences(count, seed):
    """Yield rows of (word, predicate, role). The predicate sets the role of all words before it."""
    rng = random.Random(seed)
    for _ in range(count):
        verbs = rng.sample(["hit", "got"], 2)
        words = [*rng.choices("abc", k=rng.randint(4, 7)), verbs[0], "a", "b", "c", verbs[1], "a"]
        index = words.index(rng.choice(verbs))
        role = {"hit": "A0", "got": "A1"}[words[index]]
        tags = [role] * index + ["V"] + ["O"] * (len(words) - index - 1)
        yield [(w, w if tag == "V" else "-", tag) for w, tag in zip(words, tags, strict=True)]


@pytest.mark.parametrize("name", ["senna-sentence", "senna-window"])
def test_only_sentence_network_uses_distant_predicate(name, tmp_path):
    training_path = write_conll(tmp_path / "train.conll", generate_role_sentences(200, 0))
    options = ["--predicate-column", 2, "--likelihood", "word", *get_small_options(name, epochs=15)]
    run_cli("train", name, training_path, "-o", tmp_path / "model", *options)
    test_path = write_conll(tmp_path / "test.conll", generate_role_sentences(50, 1))
    accuracy = evaluate_model(tmp_path / "model", test_path)["accuracy_percent"]
    assert accuracy > 98 if name == "senna-sentence" else accuracy < 90


@pytest.mark.parametrize("name", ["crf", "senna-window"])
@pytest.mark.parametrize("source", ["vectors", "brown", "column"])
def test_extra_features_generalise_to_unseen_words(name, source, tmp_path):
    rng = np.random.default_rng(0)
    words = ["".join(rng.choice(list("abcdefghijklmnopqrstuvwxyz"), 8)) for _ in range(1200)]
    classes = rng.integers(2, size=len(words))
    vectors = classes[:, None] * 2 - 1 + rng.normal(0, 0.1, (len(words), 4))
    lines = {
        "vectors": [f"{w} {' '.join(map(str, v))}" for w, v in zip(words, vectors, strict=True)],
        "brown": [f"{c}{c}\t{w}\t5" for w, c in zip(words, classes, strict=True)],
    }
    vectors_path = tmp_path / "vectors.txt"
    vectors_path.write_text("\n".join(lines.get(source, [])) + "\n")
    options = ["--vectors", vectors_path] if source in lines else ["--feature-column", 2]
    rows = [(w, str(c), "XY"[c]) for w, c in zip(words, classes, strict=True)]
    sentences = [rows[start : start + 5] for start in range(0, len(rows), 5)]
    training_path = write_conll(tmp_path / "train.conll", sentences[:200])
    model = tmp_path / "model"
    run_cli("train", name, training_path, "-o", model, *options, *get_small_options(name))
    test_path = write_conll(tmp_path / "test.conll", sentences[200:])
    assert evaluate_model(model, test_path)["accuracy_percent"] > 90


def test_tag_segments_raw_text_into_words(get_word_tagger):
    output = tag_text(get_word_tagger("hmm"), "我们在北京买了3.5个iPad。")
    assert " ".join(output.split()[::2]) == "我们 在 北京 买 了 3.5 个 iPad 。"


def test_tag_splits_only_at_spaces_when_segmented(get_word_tagger):
    output = tag_text(get_word_tagger("hmm"), "我们在 北京\n", "--segmented")
    assert output.split()[::2] == ["我们在", "北京"]


def test_tag_splits_into_characters_when_trained_on_characters(tmp_path):
    path = write_conll(tmp_path / "train.txt", [[("北", "B"), ("京", "E")]])
    run_cli("train", "hmm", path, "-o", tmp_path / "model")
    assert tag_text(tmp_path / "model", "北京\n") == "北\tB\n京\tE\n\n"


def test_tag_appends_column_to_conll_input(get_word_tagger):
    assert tag_text(get_word_tagger("hmm"), "mr\tX\nelm\tX\n") == "mr\tX\tB-PER\nelm\tX\tI-PER\n\n"


def test_tag_reads_single_column_as_one_sentence(get_word_tagger):
    output = tag_text(get_word_tagger("hmm"), "mr\nelm\nsaid\nthe\nelm\n")
    assert output.split()[1::2] == ["B-PER", "I-PER", *"OOO"]


def test_tag_escapes_control_characters(get_word_tagger):
    assert "\x1b" not in tag_text(get_word_tagger("hmm"), "\x1b[2J\n")


def test_tag_prints_nothing_for_empty_input(get_word_tagger):
    assert tag_text(get_word_tagger("hmm"), "") == ""


@pytest.mark.parametrize("name", TAGGERS)
def test_single_sentence_trains_word_tagger(name, tmp_path):
    path = write_conll(tmp_path / "a.conll", [[("a", "X"), ("b", "Y")]])
    assert "2 tags learned from 2 tokens" in run_cli("train", name, path, "-o", tmp_path / "model")


@pytest.mark.parametrize("name", TAGGERS)
def test_single_hanzi_trains_pinyin_tagger(name, tmp_path):
    assert tag_text(train_pinyin_tagger(name, tmp_path, "马"), "ma\n") == "马\n"


@pytest.mark.parametrize("name", TAGGERS)
def test_empty_corpus_is_refused(name, tmp_path):
    with pytest.raises(ImeError, match=r"no hanzi|no words|empty"):
        train_pinyin_tagger(name, tmp_path, "")


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("train crf {conll} {raw} -o {new}", "files of one format"),
        ("train crf {raw} --vectors vectors -o {new}", "raw.txt is raw text"),
        ("eval {pinyin_tagger} {conll}", "converts pinyin"),
        ("convert ni --reranker {word_tagger} --profile {new}", "cannot rerank"),
    ],
)
def test_mismatched_formats_and_tagger_types_are_refused(
    command, message, entities_path, get_word_tagger, get_pinyin_tagger, tmp_path
):
    paths = {
        "conll": entities_path,
        "raw": get_pinyin_tagger("hmm").with_name("raw.txt"),
        "pinyin_tagger": get_pinyin_tagger("hmm"),
        "word_tagger": get_word_tagger("hmm"),
        "new": tmp_path / "new",
    }
    with pytest.raises(ImeError, match=message):
        run_cli(*(argument.format(**paths) for argument in command.split()))


@pytest.mark.parametrize("section", ["about", "counts", "keys0", "starts", "targets", "first"])
def test_open_tagger_refuses_truncated_section(section, get_pinyin_tagger, tmp_path):
    model = get_pinyin_tagger("senna-window" if section == "first" else "hmm")
    sections = read_model(model, KIND, VERSION, dict)
    write_model(tmp_path / "model", KIND, VERSION, sections | {section: sections[section][:-8]})
    with pytest.raises(ImeError, match="damaged"):
        open_tagger(tmp_path / "model")
