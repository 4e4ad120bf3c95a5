"""`ime train` with the n-gram smoothers, and `ime ngram`."""

import lzma
from pathlib import Path

import pytest
from support.cli import run_cli
from support.ngram_samples import SMOOTHERS

from ime import ImeError
from ime.decoder import Converter, Models
from ime.files.ngram import open_ngram
from ime.pinyin.lexicon import LexiconEntry, write_lexicon
from ime.pinyin.syllable_trie import build_syllable_trie

READINGS = {"教室": "jiao shi", "教师": "jiao shi", "打扫": "da sao", "感谢": "gan xie"}
TRAINER_ARGUMENTS = [*SMOOTHERS, "jelinek-mercer --fixed"]


@pytest.fixture(autouse=True)
def input_files(tmp_path, monkeypatch):
    """Makes the working directory one that has a lexicon and several corpora."""
    monkeypatch.chdir(tmp_path)
    entries = [LexiconEntry(word, tuple(READINGS[word].split()), 0, -5) for word in READINGS]
    write_lexicon("words.bin", entries)
    Path("raw.txt").write_text("打扫教室。\n感谢教师！\n" * 9, encoding="utf-8")
    Path("words.xz").write_bytes(lzma.compress(("打扫 教室 。\n感谢 教师 ！\n" * 9).encode()))
    Path("other.txt").write_text("教师 打扫\n", encoding="utf-8")
    Path("empty.txt").write_text("\n \n", encoding="utf-8")
    Path("gbk.txt").write_text("打扫教室", encoding="gbk")


@pytest.fixture
def two_models():
    run_command("train katz words.xz --segmented -o a.arpa")
    run_command("train katz other.txt --segmented --order 2 -o b.bin")


@pytest.fixture
def mixed_model(two_models):
    """Writes mixed.bin, and is the output of that command."""
    return run_command("ngram mix a.arpa b.bin --weights 1,3 -o mixed.bin")


@pytest.fixture
def stupid_backoff_models():
    run_command("train stupid-backoff words.xz --segmented -o a.bin")
    run_command("ngram convert a.bin -o a.arpa")
    run_command("ngram prune a.arpa --order 2 -o b.bin")


def run_command(line):
    return run_cli(*line.split())


def convert_keys(model_path, keys):
    converter = Converter(Models(model_path, "none", "words.bin"), build_syllable_trie())
    converter.set_context("")
    return converter.convert_sentence(keys).text


def assert_resolves_homophones(model_path):
    assert convert_keys(model_path, "dasaojiaoshi") == "打扫教室"
    assert convert_keys(model_path, "ganxiejiaoshi") == "感谢教师"


def assert_fails_without_writing(line, message):
    def read_files():
        return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}

    files_before = read_files()
    with pytest.raises(ImeError, match=message):
        run_command(line)
    assert read_files() == files_before


@pytest.mark.parametrize("trainer", TRAINER_ARGUMENTS)
def test_model_of_raw_text_resolves_homophones(trainer):
    assert "3-grams" in run_command(f"train {trainer} raw.txt --lexicon words.bin -o model.bin")
    assert_resolves_homophones("model.bin")


@pytest.mark.parametrize("trainer", TRAINER_ARGUMENTS)
def test_model_converted_from_arpa_resolves_homophones(trainer):
    run_command(f"train {trainer} words.xz --segmented -o model.arpa")
    assert "\\data\\" in Path("model.arpa").read_text(encoding="utf-8").splitlines()[:2]
    run_command("ngram convert model.arpa -o model.bin --bits 8")
    assert_resolves_homophones("model.bin")


def test_unsmoothed_model_converts_unseen_ngrams():
    run_command("train mle words.xz --segmented -o model.bin")
    assert convert_keys("model.bin", "ganxieganxiedasaodasao") == "感谢感谢打扫打扫"


def test_character_model_predicts_characters():
    run_command("train katz raw.txt --characters -o model.bin")
    assert open_ngram("model.bin").is_character_level
    assert open_ngram("model.bin").followers("扫教", 1)[0][0] == "室"


def test_character_model_resolves_homophones():
    run_command("train katz raw.txt --characters -o model.bin")
    assert_resolves_homophones("model.bin")


def test_character_model_is_same_from_raw_and_segmented_text():
    run_command("train katz raw.txt --characters -o raw.bin")
    run_command("train katz words.xz --segmented --characters -o segmented.bin")
    expected = open_ngram("segmented.bin").scores("感谢教室")
    assert open_ngram("raw.bin").scores("感谢教室") == pytest.approx(expected)


def test_mix_fits_weights_to_held_out_text(two_models):
    output = run_command("ngram mix a.arpa b.bin --held-out raw.txt --lexicon words.bin -o c.bin")
    assert float(output.split()[0]) > 0.95


def test_mix_normalises_and_applies_given_weights(mixed_model):
    assert mixed_model.startswith("0.2500  a.arpa")
    assert open_ngram("mixed.bin").followers(["教师"], 1)[0][0] == "打扫"


@pytest.mark.parametrize("options", ["--keep 0 -o small.bin", "--threshold 9 -o small.arpa"])
def test_prune_can_remove_all_but_unigrams(mixed_model, options):
    assert "0 2-grams, 0 3-grams" in run_command(f"ngram prune mixed.bin {options}")


def test_prune_to_order_keeps_lower_order_scores(mixed_model):
    assert "3-grams" not in run_command("ngram prune mixed.bin --order 2 -o small.bin")
    expected = open_ngram("mixed.bin").score(["教师"], end=False)
    assert open_ngram("small.bin").score(["教师"], end=False) == pytest.approx(expected)


def test_not_probabilistic_flag_survives_conversion_and_pruning(stupid_backoff_models):
    assert not open_ngram("b.bin").probabilistic


@pytest.mark.parametrize(
    "line", ["ngram mix a.arpa b.bin --weights 1,1 -o c", "ngram prune b.bin --keep 1 -o c"]
)
def test_mixing_and_entropy_pruning_reject_unnormalised_model(stupid_backoff_models, line):
    assert_fails_without_writing(line, "not probabilities")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("train katz empty.txt --segmented -o out", "no text"),
        ("train katz absent.txt --segmented -o out", "cannot read absent.txt"),
        ("train katz gbk.txt --segmented -o out", "--encoding"),
        ("train katz raw.txt -o absent/out", "cannot write"),
        ("train katz raw.txt --bits 8 -o out.arpa", "not quantised"),
        ("train katz raw.txt --memory 4 -o out", "such as 500M"),
        ("train katz raw.txt --min-count 0 -o out", "1 or more"),
        ("train katz raw.txt --min-count 3,2 -o out", "must not decrease.*got 3,2"),
        ("train katz raw.txt --min-count 1,1,2 -o out", "at most 2"),
        ("train add-delta raw.txt --delta nan -o out", "takes a number"),
        ("train good-turing raw.txt --simple --threshold 3 -o out", "no threshold"),
        ("train jelinek-mercer words.xz --segmented --held-out empty.txt -o out", "held-out"),
        ("ngram convert raw.txt -o out", "not an ARPA file"),
        ("ngram convert words.bin -o out", "kind 'lexicon'"),
        ("ngram mix a b -o out", "--held-out"),
        ("ngram mix a b --weights 1 -o out", "2 positive numbers"),
        ("ngram mix a b --weights 1,nan -o out", "2 positive numbers"),
        ("ngram prune a -o out", "--keep"),
        ("ngram prune a --threshold nan -o out", "takes a number"),
        ("ngram rebuild absent -o rebuilt", "dictionary.txt is missing"),
    ],
)
def test_invalid_command_names_cause_and_writes_nothing(line, message):
    assert_fails_without_writing(line, message)


WRITING_COMMANDS = [
    "train katz raw.txt",
    "ngram convert b.bin",
    "ngram mix a.arpa b.bin --weights 1,1",
    "ngram prune b.bin --order 1",
]


@pytest.mark.parametrize("command", WRITING_COMMANDS)
def test_output_in_profile_is_refused(two_models, command):
    Path("profile").mkdir()
    Path("profile/profile.sqlite").write_bytes(b"SQLite format 3\0")
    assert_fails_without_writing(f"{command} -o profile/profile.sqlite", "inside the profile")


@pytest.mark.parametrize("command", WRITING_COMMANDS)
@pytest.mark.parametrize("output", ["other.txt", "words.bin", "notes.arpa"])
def test_output_of_another_kind_is_refused(two_models, command, output):
    Path("notes.arpa").write_text("not a model", encoding="utf-8")
    assert_fails_without_writing(f"{command} -o {output}", f"{output}: it exists and is not")


def test_glob_after_output_option_does_not_overwrite_first_match():
    # The shell's expansion of `ime train katz -o *.txt`.
    assert_fails_without_writing("train katz -o other.txt raw.txt", "cannot write other.txt")


@pytest.mark.parametrize(
    "line",
    [
        "train katz raw.txt -o ./raw.txt",
        "train katz raw.txt --lexicon words.bin -o words.bin",
        "train jelinek-mercer raw.txt --held-out other.txt -o other.txt",
        "ngram convert b.bin --bits 4 -o b.bin",
        "ngram mix a.arpa b.bin --weights 1,1 -o a.arpa",
        "ngram prune b.bin --order 1 -o b.bin",
    ],
)
def test_output_that_is_an_input_is_refused(two_models, line):
    assert_fails_without_writing(line, "also an input")


@pytest.mark.parametrize("name", ["words.bin", "trigram.bin"])
def test_rebuild_refuses_to_replace_file_of_another_kind(name):
    Path(name).write_text("not a model", encoding="utf-8")
    assert_fails_without_writing("ngram rebuild absent -o .", f"{name}: it exists and is not")


@pytest.mark.parametrize("trainer", ["katz", "stupid-backoff"])
@pytest.mark.parametrize("output", ["model.bin", "model.arpa"])
def test_retraining_replaces_model_of_same_format(trainer, output):
    run_command(f"train {trainer} other.txt --segmented -o {output}")
    old_contents = Path(output).read_bytes()
    run_command(f"train {trainer} words.xz --segmented -o {output}")
    assert Path(output).read_bytes() != old_contents
