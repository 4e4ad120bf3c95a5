"""The trainers, and the commands that apply a model."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from ime.cli.train import TRAINERS
from scaling_cases.base import SECONDS, BenchmarkInputs, ScalingCase, measure_command


class TrainerSizes(NamedTuple):
    small_character_count: int
    large_character_count: int
    options: str = ""


# Keyed by a trainer's name, or else by its module in ime.cli.train.
TRAINER_SIZES = {
    "ngram": TrainerSizes(5000, 200_000),
    "interpolated": TrainerSizes(5000, 100_000),
    "word_networks": TrainerSizes(5000, 10_000, "--epochs 1"),
    "rnnlm": TrainerSizes(5000, 10_000, "--hidden 96"),
    "bert": TrainerSizes(5000, 8000, "--epochs 0.03"),
    "vectors": TrainerSizes(5000, 200_000, "--epochs 1"),
    **dict.fromkeys(("lsa", "brown"), TrainerSizes(5000, 30_000)),
    **dict.fromkeys(("senna", "huang"), TrainerSizes(5000, 30_000, "--epochs 1")),
    "taggers": TrainerSizes(1000, 5000, "--epochs 1"),
    **dict.fromkeys(("memm", "crf"), TrainerSizes(1000, 50_000, "--epochs 1")),
    "hmm": TrainerSizes(1000, 100_000),
}
TRAIN_NGRAM = "train modified-kneser-ney input -o model"
# {command: (the commands to run, of which the last is timed; the large number of characters)}
MODEL_COMMANDS = {
    "segment": ("segment", 100_000),
    "score": ("score", 100_000),
    "eval": ("eval trigram input", 100_000),
    "tag": ("train hmm input -o model; tag model input", 30_000),
    "ngram convert": (f"{TRAIN_NGRAM}; ngram convert model -o model.arpa", 30_000),
    "ngram prune": (f"{TRAIN_NGRAM}; ngram prune model --threshold 1e-6 -o pruned", 30_000),
    "vectors add-predictor": (
        "train cbow input -o vectors --epochs 1; vectors add-predictor vectors input -o model",
        10_000,
    ),
}


def list_model_cases(inputs: BenchmarkInputs) -> Iterator[ScalingCase]:
    for name, (command_line, large_size) in MODEL_COMMANDS.items():
        measure = partial(measure_command, command_line, inputs.read_text)
        yield ScalingCase(f"`ime {name}`", "characters", 5000, large_size, SECONDS, measure)
    for name, entry_point in TRAINERS.items():
        module = entry_point.partition(":")[0].rpartition(".")[2]
        *sizes, options = TRAINER_SIZES.get(name) or TRAINER_SIZES[module]
        command_line = f"train {name} input -o model {options}"
        measure = partial(measure_command, command_line, inputs.read_text)
        yield ScalingCase(f"`ime train {name}`", "characters", *sizes, SECONDS, measure)
