import gzip
import math

import pytest
from support.cli import run_cli

from ime.models.embeddings.storage import load_vectors

ARPA = "\\data\\\nngram 1=4\n\n\\1-grams:\n-2\t<UNK>\n-99\t<s>\n-1\t</s>\n-1\t好\n\n\\end\\\n"


@pytest.mark.parametrize("name", ["a.arpa", "a.arpa.gz"])
def test_upper_case_unknown_word_is_read_from_plain_or_gzip_arpa(tmp_path, name):
    (tmp_path / name).write_bytes(gzip.compress(ARPA.encode()) if "gz" in name else ARPA.encode())
    output = run_cli("score", "--model", tmp_path / name, input="坏\n")
    assert float(output.split()[0]) == pytest.approx(-3 * math.log(10), abs=1e-3)


def test_gzip_text_vectors_are_read(tmp_path):
    (tmp_path / "a.vec.gz").write_bytes(gzip.compress("2 2\n好 1 0\n坏 0 1\n".encode()))
    assert load_vectors(tmp_path / "a.vec.gz").words == ["好", "坏"]
