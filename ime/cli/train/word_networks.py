"""`ime train NAME` for the classic neural language models over words."""

from pathlib import Path
from typing import Any, NamedTuple

import click

from ime.cli.common.progress import show_progress
from ime.cli.common.training import read_corpus, text_options
from ime.cli.train.neural_options import (
    POSITIVE_FLOAT,
    RESUME_HELP,
    FiniteRange,
    add_loop_options,
    corpus_argument,
    make_perplexity_formatter,
    make_step_reporter,
    require_torch,
)
from ime.errors import ImeError
from ime.files.output_guard import check_output_path, make_model_format
from ime.models.neural.words.config import MAX_ORDER, WordNetworkConfig

_MAX_WEIGHT_COUNT = 2**29  # training keeps five float32 copies, which is 10 GB


class _HyperparameterOption(NamedTuple):
    flag: str
    value_type: Any
    help: str


_OPTIONS_BY_FIELD = {  # the keys are fields of `WordNetworkConfig`
    "order": _HyperparameterOption(
        "--order", click.IntRange(2, MAX_ORDER), "The number of context words, plus one."
    ),
    "dimension": _HyperparameterOption(
        "--width", click.IntRange(1, 2048), "The dimension of the word embeddings."
    ),
    "hidden_size": _HyperparameterOption("--hidden", click.IntRange(4, 4096), "Hidden units."),
    "has_direct_connections": _HyperparameterOption(
        "--direct", click.BOOL, "Also connect the embeddings directly to the output layer."
    ),
    "sample_count": _HyperparameterOption(
        "--samples", click.IntRange(32), "Words in the sampled softmax. It is exact with all words."
    ),
    "gibbs_steps": _HyperparameterOption(
        "--gibbs-steps", click.IntRange(1, 100), "Gibbs sampling steps of contrastive divergence."
    ),
    "bptt_length": _HyperparameterOption(
        "--bptt", click.IntRange(1, 256), "Words that a gradient is propagated back through."
    ),
    "tree_count": _HyperparameterOption(
        "--trees", click.IntRange(1, 16), "Trees joined under one root. Each gives a word a code."
    ),
    "margin": _HyperparameterOption(
        "--margin",
        FiniteRange(0, 0.5),
        "A word takes both branches of a node if their probabilities are this close to 1/2.",
    ),
    "learning_rate": _HyperparameterOption(
        "--learning-rate", POSITIVE_FLOAT, "The peak learning rate."
    ),
    "weight_decay": _HyperparameterOption(
        "--weight-decay", FiniteRange(0, 10), "AdamW's weight decay. It is reduced above 4M words."
    ),
}

cell_option = click.option(
    "--cell",
    type=click.Choice(["lstm", "elman"]),
    expose_value=False,
    help="elman selects Mikolov's word-level network, which has other options.  [default: lstm]",
)


def _make_command(network_name: str, summary: str, **defaults: float) -> click.Command:
    """Return the command of one network, with an option for each config field in `defaults`."""

    @click.command(
        help=f"{summary}\n\nEach CORPUS is plain or .xz text.",
        epilog=RESUME_HELP,
        context_settings={"show_default": True},
    )
    @corpus_argument
    @click.option(
        "-o", "--output", type=Path, required=True, help="The model that --reranker takes."
    )
    @text_options
    @click.option(
        "--words",
        "max_word_count",
        type=click.IntRange(1),
        default=20_000,
        help="The maximum vocabulary size.",
    )
    @click.option("--min-count", type=click.IntRange(1), default=2, help="Rarer words are <unk>.")
    @add_loop_options(epochs=3)
    def command(
        paths: tuple[Path, ...],
        output: Path,
        segmented: bool,
        lexicon: Path | None,
        encoding: str,
        max_word_count: int,
        min_count: int,
        epochs: float,
        minutes: float,
        **hyperparameters: Any,
    ) -> None:
        require_torch()
        from ime.models.neural.words.corpus import WordLmCorpus
        from ime.models.neural.words.rbm import UNIT_GROUP_SIZE
        from ime.models.neural.words.storage import KIND
        from ime.models.neural.words.training import TRAINERS, WordLmTrainingJob
        from ime.training.torch_trainer import TrainingConfig

        check_output_path(output, make_model_format(KIND), [*paths, lexicon])
        config = WordNetworkConfig(**hyperparameters)
        if network_name.endswith("rbm") and config.hidden_size % UNIT_GROUP_SIZE:
            raise ImeError(
                f"--hidden must be a multiple of {UNIT_GROUP_SIZE}, got {config.hidden_size}"
            )
        with show_progress() as report:
            corpus = WordLmCorpus.from_corpus(
                read_corpus(paths, report, segmented, lexicon, encoding),
                max_word_count,
                min_count,
                config.seed,
            )
            weight_count = config.estimate_weight_count(len(corpus.vocabulary))
            if weight_count > _MAX_WEIGHT_COUNT:
                raise ImeError(
                    f"the network is too large: {weight_count:,} weights exceed the limit of"
                    f" {_MAX_WEIGHT_COUNT:,}; lower --words or the layer sizes"
                )
            job = WordLmTrainingJob(
                corpus,
                config,
                TrainingConfig(epochs, minutes),
                output,
                make_step_callback=lambda batch_size: make_step_reporter(
                    report, make_perplexity_formatter(batch_size, "words")
                ),
                report=report,
            )
            result = TRAINERS[network_name](job)
        format_state = make_perplexity_formatter(result.batch_size, "words")
        click.echo(f"{output}: {format_state(result.state)}")

    for field, default in defaults.items():
        option = _OPTIONS_BY_FIELD[field]
        command.params.append(
            click.Option(
                [option.flag, field],
                type=option.value_type,
                is_flag=option.value_type is click.BOOL,
                default=default,
                help=option.help,
            )
        )
    return command


_SOFTMAX_DEFAULTS = {"sample_count": 512, "learning_rate": 0.01, "weight_decay": 0.1}
_RBM_DEFAULTS = {
    "order": 3,
    "dimension": 64,
    "hidden_size": 128,
    "gibbs_steps": 1,
    "learning_rate": 0.015,
    "weight_decay": 0.05,
}

nnlm = _make_command(
    "nnlm",
    "Bengio's feed-forward network over words.",
    order=5,
    dimension=64,
    hidden_size=128,
    has_direct_connections=False,
    **_SOFTMAX_DEFAULTS,
)
hierarchical_nnlm = _make_command(
    "hierarchical-nnlm",
    "A feed-forward network with a hierarchical softmax.",
    order=5,
    dimension=64,
    hidden_size=128,
    learning_rate=0.02,
    weight_decay=0.05,
)
factored_rbm = _make_command(
    "factored-rbm", "A restricted Boltzmann machine over word embeddings.", **_RBM_DEFAULTS
)
temporal_factored_rbm = _make_command(
    "temporal-factored-rbm", "A factored RBM with recurrent hidden units.", **_RBM_DEFAULTS
)
lbl = _make_command("lbl", "The log-bilinear model.", order=6, dimension=100, **_SOFTMAX_DEFAULTS)
hlbl = _make_command(
    "hlbl",
    "The log-bilinear model with a learned hierarchical softmax.",
    order=6,
    dimension=100,
    tree_count=2,
    margin=0.4,
    learning_rate=0.01,
    weight_decay=0.1,
)
elman = cell_option(
    _make_command(
        "elman",
        "Elman's recurrent network over words.",
        hidden_size=128,
        bptt_length=8,
        **_SOFTMAX_DEFAULTS,
    )
)
