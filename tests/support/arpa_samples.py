"""Tiny ARPA models whose probabilities tests can compute independently."""

import math

from support.cli import run_cli

_SAM_TEXT = "I am Sam\nSam I am\nI do not like green eggs and ham\n"


def write_unigram_arpa(path, probabilities):
    """Write a unigram model from {word: probability}, and return `path`."""
    rows = [
        f"{math.log10(probability) if probability else -99}\t{word}"
        for word, probability in {**probabilities, "<s>": 0}.items()
    ]
    header = f"\\data\\\nngram 1={len(rows)}\n\n\\1-grams:\n"
    path.write_text(header + "\n".join(rows) + "\n\n\\end\\\n")
    return path


def train_sam_model(directory):
    """Train a Modified Kneser-Ney trigram on three English lines, and return its path."""
    (directory / "sam.txt").write_text(_SAM_TEXT)
    path = directory / "sam.arpa"
    run_cli("train", "modified-kneser-ney", directory / "sam.txt", "--segmented", "-o", path)
    return path
