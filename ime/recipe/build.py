"""Builds the default lexicon and trigram: the steps of the recipe, in order."""

from collections.abc import Callable, Sequence
from pathlib import Path

from ime.errors import ImeError
from ime.files import ngram
from ime.models.corpus import Corpus
from ime.models.ngram.binary import compile_model
from ime.models.ngram.mixing import fit_weights
from ime.pinyin import lexicon
from ime.recipe.corpus_groups import GroupText, read_groups
from ime.recipe.lexicon_builder import LexiconBuilder, build_english_entries
from ime.recipe.settings import Recipe
from ime.recipe.trigram import (
    TrigramComponent,
    mix_components,
    prune_to_size,
    read_libime_component,
    train_component,
)
from ime.recipe.vocabulary.readings import read_dictionary
from ime_ext.ngram.table import NgramTable

_MAX_HEADER_BYTES = 4096  # of all output files together
_BYTES_PER_LISTED_WORD = 42  # upper estimate of what one adds to the lexicon, on average


def rebuild_default_model(
    recipe: Recipe,
    input_directory: Path,
    output_directory: Path,
    report_progress: Callable[[str], None],
) -> dict[str, float]:
    """Write words.bin and trigram.bin, and return the mixture weights by group name."""
    report_progress("Reading libime's dictionary and trigram")
    dictionary = read_dictionary(find_input(input_directory / "libime" / "dictionary.txt"))
    libime = read_libime_component(find_input(input_directory / "libime" / "trigram.arpa"))
    texts = read_groups(input_directory / "corpus", recipe, report_progress)
    word_list_directory = input_directory / "word-lists"

    report_progress("Estimating readings and finding new words")
    builder = LexiconBuilder(dictionary, libime.frequencies)
    builder.calibrate_segmenter(compile_model(libime.model, recipe.score_bits), texts)
    builder.add_corpus_words(texts)
    builder.add_mixed_words(word_list_directory, texts)

    components, group_weights = _train_groups(texts, builder.build_segmenter(), report_progress)
    weights = {
        text.group.name: weight * (1 - recipe.libime_share)
        for text, weight in zip(texts, group_weights, strict=True)
    }
    if recipe.libime_share:
        components.append(libime)
        weights["libime"] = recipe.libime_share
    report_progress("Mixing the models")
    mixture = mix_components(components, list(weights.values()))
    frequencies = mixture.frequencies
    del components, libime

    report_progress("Pruning the mixture")
    english_entries = build_english_entries(recipe, texts, frequencies)
    entries = [*builder.iter_entries(recipe, frequencies), *english_entries]
    sections = lexicon.build_lexicon(entries).sections
    lexicon_bytes = sum(memoryview(section).nbytes for section in sections.values())
    lexicon_bytes += recipe.listed_words * _BYTES_PER_LISTED_WORD
    max_bytes = recipe.max_bytes - _MAX_HEADER_BYTES - lexicon_bytes
    trigram = prune_to_size(mixture, entries, max_bytes, recipe.score_bits, recipe.boost_bytes)
    del mixture, entries
    ngram.write_split_ngram(output_directory / "trigram.bin", trigram)

    report_progress("Selecting words from the word lists")
    if recipe.listed_words:
        builder.add_listed_words(
            word_list_directory, texts, trigram, frequencies, recipe.listed_words
        )
    builder.add_second_readings(word_list_directory)
    entries = [*builder.iter_entries(recipe, frequencies), *english_entries]
    lexicon.write_lexicon(output_directory / "words.bin", entries)
    return weights


def find_input(path: Path) -> Path:
    """Return `path`, or else the same path with `.xz` appended, whichever exists."""
    for candidate in (path, path.with_name(f"{path.name}.xz")):
        if candidate.exists():
            return candidate
    raise ImeError(f"{path} is missing, also as .xz: `ime recipe fetch` downloads it")


def _train_groups(
    texts: Sequence[GroupText], segmenter: NgramTable, report_progress: Callable[[str], None]
) -> tuple[list[TrigramComponent], list[float]]:
    """Return a model of each group, and the mixture weights that EM fits on the held-out text."""
    components = []
    for text in texts:
        report_progress(f"Training on the group {text.group.name}")
        components.append(train_component(Corpus.from_normalised(text.blocks, segmenter)))
    held_out = Corpus.from_normalised((b for text in texts for b in text.held_out), segmenter)
    return components, fit_weights([component.model for component in components], held_out)
