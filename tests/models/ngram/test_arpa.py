"""Reading ARPA files."""

import math

import numpy as np
import pytest

from ime import ImeError
from ime.models.ngram.arpa import read_arpa
from ime.models.ngram.binary import compile_model

ARPA = """\\data\\
ngram 1=5
ngram 2=2
ngram 3=1

\\1-grams:
-1.0\t<unk>
-99\t<s>\t-0.5
-0.7\t</s>
-0.5\t你\t-0.25
-0.4\t好\t-0.125

\\2-grams:
-0.2\t<s> 你\t-0.1
-0.3\t好 </s>

\\3-grams:
-0.05\t你 好 </s>

\\end\\
"""


def compile_arpa(directory, text):
    (directory / "model.arpa").write_bytes(text.encode())
    return compile_model(read_arpa(directory / "model.arpa"))


def test_trigram_is_used_when_its_history_is_not_listed(tmp_path):
    scores = compile_arpa(tmp_path, ARPA).scores(["你", "好", "</s>"], ["<s>"])
    assert np.divide(scores, math.log(10)) == pytest.approx([-0.2, -0.1 - 0.25 - 0.4, -0.05])


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + ARPA,
        ARPA.replace("\n", "\r\n"),
        ARPA.replace("\t", "  ").replace("\n", " \n\n"),
        "Made by another toolkit\n" + ARPA.rstrip(),
        ARPA.replace("grams", "GRAMS").replace("=", " = "),
    ],
    ids=["byte-order mark", "CRLF", "extra whitespace", "preamble", "upper case"],
)
def test_formatting_variants_give_same_model(tmp_path, text):
    assert compile_arpa(tmp_path, text).sections == compile_arpa(tmp_path, ARPA).sections


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "not an ARPA file"),
        (ARPA[:-20], "truncated"),
        (ARPA.replace("2=2", "2=3"), "declares 3 2-grams but has 2"),
        (ARPA.replace("好 </s>\n\n\\3", "坏 </s>\n\n\\3"), "unlisted word"),
        (ARPA.replace("-0.05", "nan"), "bad 3-gram"),
        (ARPA.replace("-0.5\t你", "-0,5\t你"), "bad 1-gram"),
        (ARPA.replace("3=1", "3=1\nngram 4=0\nngram 5=0\nngram 6=0"), "order 6"),
    ],
)
def test_invalid_file_raises_error_with_cause(tmp_path, text, message):
    with pytest.raises(ImeError, match=message):
        compile_arpa(tmp_path, text)
