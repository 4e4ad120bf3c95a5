"""The settings of the recipe: `recipe.toml` and `polyphones.toml`."""

from dataclasses import dataclass
from pathlib import Path

from ime.errors import ImeError
from ime.files.toml import read_toml
from ime.recipe.vocabulary.readings import ReadingWeights, parse_reading


@dataclass(frozen=True)
class CorpusGroup:
    """Corpus files that get one trigram model together."""

    name: str
    held_out: float  # the group's share of the held-out text that mixture weights are fitted on
    files: list[str]  # fnmatch patterns of file names


@dataclass(frozen=True)
class Recipe:
    """The field names are the keys of the two files, whose comments describe them."""

    max_bytes: int
    score_bits: int
    libime_share: float
    english_words: int
    held_out_words: int
    groups: list[CorpusGroup]
    readings: dict[str, ReadingWeights]
    variants: dict[str, dict[str, float]]
    boost_bytes: int = 0
    listed_words: int = 0


def read_recipe(recipe_directory: Path) -> Recipe:
    try:
        settings = read_toml(recipe_directory / "recipe.toml")
        polyphones = read_toml(recipe_directory / "polyphones.toml")
        return Recipe(
            groups=[CorpusGroup(**group) for group in settings.pop("groups")],
            readings={
                word: {parse_reading(reading): weight for reading, weight in weights.items()}
                for word, weights in polyphones["words"].items()
            },
            variants=polyphones["variants"],
            **settings,
        )
    except (KeyError, TypeError, ValueError) as error:
        raise ImeError(
            f"the recipe in {recipe_directory} has a wrong or missing entry: {error}"
        ) from None
