"""Opens a binary back-off n-gram model. `ime.models.ngram.binary` writes the format.

A large model may keep its residuals in a second file beside it, to stay under the file size limits
of git hosts.
"""

from collections.abc import Mapping
from functools import partial
from pathlib import Path

import xxhash

from ime.errors import ImeError
from ime.files.model_file import MappedSections, read_model, write_model
from ime_ext.ngram.table import RESIDUALS_SECTION, NgramTable

KIND = "ngram"
VERSION = 1
RESIDUALS_KIND = "ngram-residuals"
_LINK_SECTION = "residual_link"  # in both files of a split model: a hash of the residuals


def open_ngram(path: str | Path) -> NgramTable:
    """Memory-map the model at `path`. Raises `ImeError` if it is corrupt or of another kind."""
    return read_model(path, KIND, VERSION, partial(_load_model, path))


def get_residuals_path(model_path: str | Path) -> Path:
    """Return the path of the second file of a split model: `a.residuals.bin` for `a.bin`."""
    return Path(model_path).resolve().with_suffix(".residuals.bin")


def write_split_ngram(path: Path, table: NgramTable) -> None:
    """Write `table` to `path`, and its residuals, if it has any, to `get_residuals_path(path)`."""
    sections = dict(table.sections)
    if residuals := sections.pop(RESIDUALS_SECTION, None):
        link = sections[_LINK_SECTION] = xxhash.xxh3_64_digest(residuals)
        residual_sections = {RESIDUALS_SECTION: residuals, _LINK_SECTION: link}
        write_model(get_residuals_path(path), RESIDUALS_KIND, VERSION, residual_sections)
    write_model(path, KIND, VERSION, sections)


def _load_model(path: str | Path, sections: MappedSections) -> NgramTable:
    link = sections.pop(_LINK_SECTION, None)
    if link is None:
        return _load_table(sections, sections)
    residuals_path = get_residuals_path(path)

    def load_with_residuals(residual_sections: MappedSections) -> NgramTable:
        if residual_sections.pop(_LINK_SECTION) != link:
            raise ImeError(f"{residuals_path} belongs to another model than {path}")
        return _load_table({**sections, **residual_sections}, residual_sections)

    return read_model(residuals_path, RESIDUALS_KIND, VERSION, load_with_residuals)


def _load_table(
    sections: Mapping[str, memoryview], residual_sections: MappedSections
) -> NgramTable:
    table = NgramTable(sections)
    if residual_sections.get(RESIDUALS_SECTION):
        table.read_residuals_from(residual_sections.evict_section(RESIDUALS_SECTION))
    return table
