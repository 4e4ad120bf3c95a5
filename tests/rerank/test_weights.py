import pytest

from ime import ImeError
from ime.rerank.weights import load_weights


def test_load_weights_falls_back_to_default_reranker(tmp_path):
    assert load_weights(str(tmp_path / "mine.bin")) == load_weights("rnnlm")


def test_load_weights_reads_file_next_to_model(tmp_path):
    (tmp_path / "mine.bin.weights").write_text("# comment\ntrigram 0.5\n\nrnnlm\t2\n")
    assert load_weights(str(tmp_path / "mine.bin")) == {"trigram": 0.5, "rnnlm": 2}


@pytest.mark.parametrize("line", ["rnnlm", "rnnlm one", "rnnlm 1 2", "rnnlm nan", "rnnlm -inf"])
def test_load_weights_reports_line_number_of_invalid_weight(tmp_path, line):
    (tmp_path / "mine.bin.weights").write_text(f"trigram 0.5\n{line}\n")
    with pytest.raises(ImeError, match=r"mine\.bin\.weights:2: "):
        load_weights(str(tmp_path / "mine.bin"))


def test_load_weights_migrates_removed_features(tmp_path):
    lines = "trigram 0.6\npredicted 0.3\noverlap -0.1\nunfinished 1\nsecond_neighbour 0\n"
    (tmp_path / "mine.bin.weights").write_text(lines)
    expected = {"trigram": 0.6, "predicted": 0.2, "abbreviated": 0.6}
    assert load_weights(str(tmp_path / "mine.bin")) == pytest.approx(expected)
