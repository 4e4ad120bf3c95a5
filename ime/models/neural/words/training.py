"""Chooses each word network's initial weights, tree and objective, and calls the shared trainer."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import xxhash

from ime.errors import ImeError
from ime.files.output_guard import check_output_path, make_model_format
from ime.models.neural.words import objectives, tree_splits
from ime.models.neural.words.config import WordNetworkConfig
from ime.models.neural.words.corpus import WordLmCorpus
from ime.models.neural.words.elman import Elman
from ime.models.neural.words.hierarchical_nnlm import HierarchicalNnlm
from ime.models.neural.words.hlbl import Hlbl
from ime.models.neural.words.lbl import Lbl
from ime.models.neural.words.network import SoftmaxNetwork, WordNetwork
from ime.models.neural.words.nnlm import Nnlm
from ime.models.neural.words.rbm import FactoredRbm, TemporalFactoredRbm
from ime.models.neural.words.storage import KIND, open_network
from ime.models.neural.words.task import WordNetworkTask
from ime.models.neural.words.tree import WordTree
from ime.training.checkpoint import append_suffix, format_record, get_checkpoint_path
from ime.training.state import TrainingState
from ime.training.torch_trainer import StepCallback, TrainingConfig, train_network

_VALIDATION_INTERVAL_RANGE = 100, 2000  # steps; the interval is one epoch, clipped to this range
_HLBL_DRAFT_FRACTION = 0.3  # of the epochs and minutes
_HLBL_TREE_SAMPLE_SIZE = 10_000_000  # tokens from which the draft computes each word's mean state


class WordLmTrainingResult(NamedTuple):
    state: TrainingState
    batch_size: int  # words


@dataclass(frozen=True)
class WordLmTrainingJob:
    """The inputs of one training command."""

    corpus: WordLmCorpus
    network_config: WordNetworkConfig
    training_config: TrainingConfig
    output: Path
    make_step_callback: Callable[[int], StepCallback]  # receives the batch size
    report: Callable[[str], None]  # receives the name of each stage

    def create_rng(self) -> np.random.Generator:
        return np.random.default_rng(self.network_config.seed)

    def compute_digest(self) -> str:
        """Hash the network config and the corpus."""
        settings = f"({_format_for_hash(self.network_config)}, {self.corpus.vocabulary!r})"
        digest = xxhash.xxh3_64(settings.encode())
        digest.update(self.corpus.training_ids.data)
        return digest.hexdigest()

    def fit_network[N: WordNetwork](
        self, network: N, make_loss: Callable[[N], objectives.LossFunction]
    ) -> WordLmTrainingResult:
        """Train a copy of `network`, and write it to `output`."""
        task = WordNetworkTask(network, make_loss, self.corpus, self.network_config)
        interval = int(np.clip(task.steps_per_epoch, *_VALIDATION_INTERVAL_RANGE))
        state = train_network(
            task,
            self.output,
            replace(self.training_config, validation_interval=interval),
            self.network_config.seed,
            self.make_step_callback(task.batch_size),
            config_hash=f"{network.name} {self.compute_digest()}",
        )
        return WordLmTrainingResult(state, task.batch_size)


def _format_for_hash(config: WordNetworkConfig) -> str:
    """Return the text that represents `config` in a checkpoint's config hash."""
    return format_record(
        "Settings",
        order=config.order,
        width=config.dimension,
        hidden=config.hidden_size,
        direct=config.has_direct_connections,
        trees=config.tree_count,
        margin=config.margin,
        samples=config.sample_count,
        gibbs_steps=config.gibbs_steps,
        bptt=config.bptt_length,
        learning_rate=config.learning_rate,
        weight_decay=config.weight_decay,
        seed=config.seed,
    )


def _train_softmax_network(
    network_class: type[SoftmaxNetwork], job: WordLmTrainingJob
) -> WordLmTrainingResult:
    config, frequencies = job.network_config, job.corpus.compute_frequencies()
    weights = network_class.initialise_weights(config, frequencies, job.create_rng())
    make_loss = partial(
        objectives.make_sampled_softmax_loss,
        frequencies=frequencies,
        sample_count=config.sample_count,
    )
    return job.fit_network(network_class(config.order, weights), make_loss)


def _train_rbm(network_class: type[FactoredRbm], job: WordLmTrainingJob) -> WordLmTrainingResult:
    config, frequencies = job.network_config, job.corpus.compute_frequencies()
    weights = network_class.initialise_weights(config, frequencies, job.create_rng())
    make_loss = partial(objectives.make_contrastive_divergence_loss, gibbs_steps=config.gibbs_steps)
    return job.fit_network(network_class(config.order, weights), make_loss)


def _train_hierarchical_nnlm(job: WordLmTrainingJob) -> WordLmTrainingResult:
    """Build the whole tree by k-means on TF-IDF. The paper uses that only to binarise WordNet."""
    config, frequencies, rng = (
        job.network_config,
        job.corpus.compute_frequencies(),
        job.create_rng(),
    )
    job.report("Building the tree")
    points = tree_splits.compute_tf_idf_vectors(job.corpus.training_ids, len(frequencies))
    tree = WordTree.build(len(points), tree_splits.make_two_means_split(points, frequencies, rng))
    weights = HierarchicalNnlm.initialise_weights(config, tree, frequencies, rng)
    network = HierarchicalNnlm(config.order, weights, tree)
    return job.fit_network(network, objectives.make_likelihood_loss)


def _train_hlbl(job: WordLmTrainingJob) -> WordLmTrainingResult:
    """Train a draft on a random tree, build a tree from its states, and train on that tree.

    The finished draft is kept in OUTPUT.draft-DIGEST until the end, so that resuming skips it.
    """
    config, frequencies, rng = (
        job.network_config,
        job.corpus.compute_frequencies(),
        job.create_rng(),
    )
    draft_path = append_suffix(job.output, f".draft-{job.compute_digest()}")
    if not draft_path.exists():
        _train_hlbl_draft(job).replace(draft_path)
    draft, _ = open_network(draft_path)
    if not isinstance(draft, Hlbl):
        raise ImeError(f"{draft_path} has a {draft.name} network, expected {Hlbl.name}: delete it")

    job.report("Building the tree")
    points = draft.compute_mean_states(job.corpus.training_ids[:_HLBL_TREE_SAMPLE_SIZE])
    split_words = tree_splits.make_gaussian_split(points, config.margin, rng)
    tree = WordTree.build(len(points), split_words, config.tree_count)
    draft_weights = {name: draft.weights[name] for name in ("features", "context")}
    weights = {**Hlbl.initialise_weights(config, tree, frequencies, rng), **draft_weights}
    final_job = replace(
        job, training_config=job.training_config.scale_limits(1 - _HLBL_DRAFT_FRACTION)
    )
    result = final_job.fit_network(
        Hlbl(config.order, weights, tree), objectives.make_likelihood_loss
    )
    draft_path.unlink()
    return result


def _train_hlbl_draft(job: WordLmTrainingJob) -> Path:
    """Train an HLBL on a random tree into OUTPUT.draft, and return that path."""
    config, frequencies, rng = (
        job.network_config,
        job.corpus.compute_frequencies(),
        job.create_rng(),
    )
    path = append_suffix(job.output, ".draft")
    # An existing file is this run's own only if an interrupted run left a checkpoint beside it.
    is_resuming = get_checkpoint_path(path).exists()
    check_output_path(path, make_model_format(KIND) if is_resuming else None)
    job.report("Training a draft on a random tree")
    tree = WordTree.build(len(frequencies), tree_splits.make_random_split(rng))
    network = Hlbl(config.order, Hlbl.initialise_weights(config, tree, frequencies, rng), tree)
    training_config = job.training_config.scale_limits(_HLBL_DRAFT_FRACTION)
    draft_job = replace(job, output=path, training_config=training_config)
    draft_job.fit_network(network, objectives.make_likelihood_loss)
    return path


TRAINERS: dict[str, Callable[[WordLmTrainingJob], WordLmTrainingResult]] = {
    Nnlm.name: partial(_train_softmax_network, Nnlm),
    Lbl.name: partial(_train_softmax_network, Lbl),
    Elman.name: partial(_train_softmax_network, Elman),
    FactoredRbm.name: partial(_train_rbm, FactoredRbm),
    TemporalFactoredRbm.name: partial(_train_rbm, TemporalFactoredRbm),
    HierarchicalNnlm.name: _train_hierarchical_nnlm,
    Hlbl.name: _train_hlbl,
}
