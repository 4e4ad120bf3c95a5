"""Draws words as an SVG scatter plot of their vectors' first two principal components."""

import io
import re
from collections.abc import Sequence
from html import escape
from pathlib import Path

import numpy as np

from ime.errors import ImeError
from ime.files.atomic import write_atomically
from ime.files.output_guard import make_pattern_format
from ime.models.embeddings.vectors import Float32Matrix, normalise_rows
from ime.training.arrays import FloatArray

_MAX_WORD_COUNT = 2000
_WIDTH, _HEIGHT, _MARGIN, _FONT_SIZE = 960, 720, 60, 14  # pixels
_MAX_LABEL_SHIFT = 8  # lines
_COLOURS = ("#1f5fa8", "#b8430f", "#1d7a37", "#8a3ba8", "#8a6400", "#0b7a85", "#b02a5c", "#444444")
_SVG_START = (
    f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {_WIDTH} {_HEIGHT}" '
    f'font-family="sans-serif" font-size="{_FONT_SIZE}">\n'
    '<rect width="100%" height="100%" fill="white"/>\n'
)

# Only an earlier map may be replaced, and no other SVG file.
WORD_MAP_FORMAT = make_pattern_format("a word map", re.escape(_SVG_START.encode()))


def draw_word_map(
    words: Sequence[str], matrix: Float32Matrix, colour_indices: Sequence[int], path: Path
) -> None:
    """Write the plot to `path`. Labels are SVG text, so the viewer's fonts draw the hanzi."""
    if not 2 <= len(words) <= _MAX_WORD_COUNT:
        raise ImeError(f"a map takes 2 to {_MAX_WORD_COUNT:,} words, got {len(words):,}")
    points = _project_to_plane(matrix)
    points -= (points.max(0) + points.min(0)) / 2
    centre = np.array([_WIDTH, _HEIGHT]) / 2
    positions = centre + points * np.min((centre - _MARGIN) / points.max(0).clip(1e-6))
    svg = io.StringIO()
    svg.write(_SVG_START)
    for word, (x, y), label_y, colour_index in zip(
        words, positions, _lay_out_labels(words, positions), colour_indices, strict=True
    ):
        colour = _COLOURS[colour_index % len(_COLOURS)]
        svg.write(
            f'<path d="M{x:.1f} {y:.1f}L{x + 5:.1f} {label_y:.1f}" stroke="{colour}" opacity=".3"/>'
            f'<circle cx="{x:.1f}" cy="{y:.1f}" r="2.5" fill="{colour}"/>'
            f'<text x="{x + 5:.1f}" y="{label_y + 5:.1f}" fill="{colour}">{escape(word)}</text>\n'
        )
    with write_atomically(path) as stream:
        stream.write(f"{svg.getvalue()}</svg>\n".encode())


def _project_to_plane(matrix: Float32Matrix) -> Float32Matrix:
    """Project the unit vectors by PCA, which is linear and so keeps parallel offsets parallel."""
    unit_vectors = normalise_rows(matrix)
    centred = unit_vectors - unit_vectors.mean(0)
    left_vectors, singular_values, _ = np.linalg.svd(centred, full_matrices=False)
    return np.asarray(np.pad(left_vectors * singular_values, ((0, 0), (0, 1)))[:, :2])


def _lay_out_labels(words: Sequence[str], positions: FloatArray) -> FloatArray:
    """Return each label's y coordinate, shifted by the fewest lines that avoid earlier labels."""
    lefts, label_ys = positions[:, 0], positions[:, 1].copy()
    rights = lefts + [_FONT_SIZE * len(word) + 5 for word in words]
    shifts = _FONT_SIZE * np.array(sorted(range(-_MAX_LABEL_SHIFT, _MAX_LABEL_SHIFT + 1), key=abs))
    for index in range(len(words)):
        overlaps_in_x = (lefts[:index] < rights[index]) & (rights[:index] > lefts[index])
        candidates = (label_ys[index] + shifts).clip(_FONT_SIZE, _HEIGHT - _FONT_SIZE)
        distances = np.abs(candidates[:, None] - label_ys[:index][overlaps_in_x])
        label_ys[index] = candidates[(distances < _FONT_SIZE - 0.5).sum(1).argmin()]
    return label_ys
