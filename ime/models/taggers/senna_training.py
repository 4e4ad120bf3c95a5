"""The PyTorch training task of a SENNA tagger."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ime.models.taggers.datasets import TaggerDataset
from ime.models.taggers.senna import SennaNetwork
from ime.models.taggers.sequences import Int64Array, KeyArray, SequenceBatch
from ime.models.taggers.storage import save_tagger
from ime.models.taggers.tagger import Tagger
from ime.models.taggers.weight_table import BIAS_TEMPLATE, build_weight_table
from ime.training.checkpoint import format_record
from ime.training.torch_backend import TorchBackend
from ime.training.torch_trainer import TrainingConfig

# The main lookup table is the first: words or syllables. The others are auxiliary.
_MAX_MAIN_TABLE_ROWS = 100_000
_MAX_AUXILIARY_TABLE_ROWS = 30_000
_AUXILIARY_DIMENSION = 16
_MAX_DISTANCE = 5  # tokens from the one to tag; longer distances share an embedding
_TARGET_TRAINING_TOKENS = 400_000  # over all epochs; it sets the default epoch count
_MAX_HELD_OUT_TOKENS = 20_000
_MIN_HELD_OUT_SENTENCES = 10  # with fewer, the training set is used for validation
_MIN_STEPS_PER_EPOCH = 200  # a small corpus gets smaller batches to reach this
_MIN_BATCH_TOKENS, _MAX_BATCH_TOKENS = 128, 2048
_EMBEDDING_LEARNING_RATE = 5e-2
_LAYER_LEARNING_RATE = 4e-3
_SPARSE_LEARNING_RATE = 0.8


@dataclass(frozen=True)
class SennaArchitecture:
    is_sentence_network: bool  # False for the window network
    window: int
    embedding_dimension: int = 50  # of the main lookup table
    hidden_size: int = 300
    has_transitions: bool = True  # sentence-level likelihood; False for word-level


class _SennaParameters(nn.Module):
    """Holds the arrays of a `SennaNetwork`, and as `sparse` the weights of the `WeightTable`."""

    def __init__(self, trained: Mapping[str, Tensor], frozen: Mapping[str, Tensor]) -> None:
        super().__init__()
        for name, values in trained.items():
            self.register_parameter(name, nn.Parameter(values))
        for name, values in frozen.items():
            self.register_buffer(name, values, persistent=False)

    def get_tensors(self) -> dict[str, Tensor]:
        return {**dict(self.named_parameters()), **dict(self.named_buffers())}


class SennaTaggerTask:
    """A `TorchTask`. It holds out up to a twentieth of `dataset` for validation."""

    def __init__(self, dataset: TaggerDataset, architecture: SennaArchitecture, seed: int) -> None:
        self._dataset, self._architecture, self._seed = dataset, architecture, seed
        self._training_set, self._held_out_set = _split_held_out(dataset.sequences, seed)
        token_count, sentence_count = self._training_set.token_count, len(self._training_set)
        target_batch_size = int(
            np.clip(token_count // _MIN_STEPS_PER_EPOCH, _MIN_BATCH_TOKENS, _MAX_BATCH_TOKENS)
        )
        self.steps_per_epoch = int(np.clip(token_count // target_batch_size, 1, sentence_count))
        self.batch_size = token_count // self.steps_per_epoch  # mean tokens
        self._epoch, self._batches = 0, self._shuffle_batches(0)

        labels = dataset.labels
        self._table, _ = build_weight_table(
            self._training_set,
            labels,
            [BIAS_TEMPLATE],
            has_transitions=architecture.has_transitions,
        )
        self._table.set_biases(labels, np.log(labels.counts + 0.5))
        torch.manual_seed(seed)
        self._keys: list[KeyArray] = []
        trained: dict[str, Tensor] = {}
        frozen: dict[str, Tensor] = {}
        for index, template in enumerate(dataset.network_templates):
            if (embeddings := dataset.frozen_embeddings.get(template)) is not None:
                self._keys.append(_compute_class_keys(template, len(embeddings)))
                frozen[f"table{index}"] = torch.from_numpy(np.pad(embeddings, ((1, 0), (0, 0))))
            else:
                max_rows = _MAX_AUXILIARY_TABLE_ROWS if index else _MAX_MAIN_TABLE_ROWS
                dimension = _AUXILIARY_DIMENSION if index else architecture.embedding_dimension
                keys = _select_frequent_keys(self._training_set.hash_template(template), max_rows)
                self._keys.append(keys)
                trained[f"table{index}"] = 0.3 * torch.randn(1 + len(keys), dimension)
        embedding_size = sum(table.shape[1] for table in (trained | frozen).values())
        layers = _initialise_layers(architecture, embedding_size, len(labels.counts))
        sparse = {"sparse": torch.from_numpy(self._table.weights)}
        self.model = _SennaParameters(sparse | trained | layers, frozen)

    def compute_config_hash(self) -> str:
        """Checkpoints store this text, so its spelling must not change."""
        architecture = self._architecture
        record = format_record(
            "Shape",
            sentence=architecture.is_sentence_network,
            window=architecture.window,
            dimensions=architecture.embedding_dimension,
            hidden=architecture.hidden_size,
            transitions=architecture.has_transitions,
        )
        return f"{record} {self._seed} {self._dataset.sequences.compute_digest()}"

    def make_training_config(self, epochs: float | None, minutes: float) -> TrainingConfig:
        """Return the limits of a run. If `epochs` is None, a smaller corpus gets more epochs."""
        if not epochs:
            target_epochs = round(_TARGET_TRAINING_TOKENS / self._dataset.sequences.token_count)
            epochs = min(max(target_epochs, 3 if self._dataset.word_encoder else 1), 12)
        interval = min(TrainingConfig.validation_interval, max(self.steps_per_epoch, 50))
        return TrainingConfig(epochs, minutes, interval)

    def create_optimisers(self) -> list[torch.optim.Optimizer]:
        """Return Adam for the network, and AdaGrad for the biases and transitions."""
        weights = dict(self.model.named_parameters())
        sparse = weights.pop("sparse")
        tables = [weights.pop(name) for name in list(weights) if name.startswith("table")]
        parameter_groups = [
            {"params": tables, "lr": _EMBEDDING_LEARNING_RATE},
            {"params": list(weights.values()), "lr": _LAYER_LEARNING_RATE},
        ]
        return [
            torch.optim.Adam(parameter_groups, betas=(0.9, 0.99), fused=True),
            # A batch has a zero gradient for most of these weights.
            torch.optim.Adagrad([sparse], _SPARSE_LEARNING_RATE, eps=1 / self.batch_size),
        ]

    def compute_loss(self, step: int) -> Tensor:
        epoch, batch_index = divmod(step, self.steps_per_epoch)
        if epoch != self._epoch:
            self._epoch, self._batches = epoch, self._shuffle_batches(epoch)
        batch = self._training_set.select_sentences(self._batches[batch_index])
        return self.compute_total_loss(batch) / self.batch_size

    def compute_held_out_loss(self) -> float:
        held_out = self._held_out_set
        batch_count = 1 + held_out.token_count // _MAX_BATCH_TOKENS
        total_loss = sum(
            self.compute_total_loss(held_out.select_sentences(indices)).item()
            for indices in np.array_split(np.arange(len(held_out)), batch_count)
            if len(indices)
        )
        return total_loss / held_out.token_count

    def compute_total_loss(self, batch: SequenceBatch) -> Tensor:
        """Return -ln P(labels), summed over `batch`.

        The kernel computes the loss and its gradients. A linear surrogate with the same gradients
        passes them to autograd.
        """
        weights, labels = self.model.get_tensors(), self._dataset.labels
        sparse = weights.pop("sparse")
        backend = TorchBackend(sparse.device)
        # The many small matrix products, whose shapes keep changing, are slower in bfloat16.
        with torch.autocast(sparse.device.type, enabled=False):
            scores, offsets = self._build_network(weights).score_labels(batch, labels, backend)
            table = replace(self._table, weights=backend.to_numpy(sparse))
            score_array = backend.to_numpy(scores)
            gradients = np.zeros_like(table.weights), np.zeros_like(score_array)
            chain = table.build_chain(
                batch, labels, table.find_rows(batch), network_output=(score_array, offsets)
            )
            loss = chain.accumulate_gradients(batch.label_indices, *gradients)
            weight_gradients, score_gradients = (
                torch.from_numpy(array).to(sparse.device) for array in gradients
            )
            surrogate: Tensor = sparse @ weight_gradients + scores @ score_gradients
            return surrogate - surrogate.detach() + loss

    def build_tagger(self) -> Tagger:
        """Return a tagger with the current weights."""
        tensors = self.model.get_tensors()
        weights = {name: tensor.numpy(force=True) for name, tensor in tensors.items()}
        table = replace(self._table, weights=weights.pop("sparse"))
        name = "senna-sentence" if self._architecture.is_sentence_network else "senna-window"
        dataset = self._dataset
        network = self._build_network(weights)
        return Tagger(name, dataset.labels, table, dataset.word_encoder, network)

    def save(self, path: Path) -> None:
        save_tagger(self.build_tagger(), path)

    def _build_network(self, weights: Mapping[str, Any]) -> SennaNetwork:
        templates = self._dataset.network_templates
        return SennaNetwork(templates, self._keys, self._architecture.window, weights)

    def _shuffle_batches(self, epoch: int) -> list[Int64Array]:
        """Return the sentence indices of each step of `epoch`."""
        order = np.random.default_rng([self._seed, epoch]).permutation(len(self._training_set))
        return np.array_split(order, self.steps_per_epoch)


def _split_held_out(sequences: SequenceBatch, seed: int) -> tuple[SequenceBatch, SequenceBatch]:
    """Return (training, held-out). If too little can be held out, both are all of `sequences`."""
    order = np.random.default_rng(seed).permutation(len(sequences))
    held_out_tokens = min(_MAX_HELD_OUT_TOKENS, sequences.token_count // 20)
    held_out_count = len(order) * held_out_tokens // sequences.token_count
    if held_out_count < _MIN_HELD_OUT_SENTENCES:
        return sequences, sequences
    held_out, training = map(sequences.select_sentences, np.split(order, [held_out_count]))
    return training, held_out


def _initialise_layers(
    architecture: SennaArchitecture, embedding_size: int, label_count: int
) -> dict[str, Tensor]:
    """Return all weights but the lookup tables. `embedding_size` is their total dimension."""
    hidden_size = architecture.hidden_size

    def initialise_linear(name: str, input_size: int) -> dict[str, Tensor]:
        matrix = torch.randn(input_size, hidden_size) / input_size**0.5
        return {name: matrix, f"{name}_bias": torch.zeros(hidden_size)}

    layers = initialise_linear("first", architecture.window * embedding_size)
    if architecture.is_sentence_network:
        # The distance penalty rises with the unit: the first sees all tokens equally, and the last
        # little but the token to tag.
        root_distances = torch.arange(-_MAX_DISTANCE, _MAX_DISTANCE + 1).abs()[:, None].sqrt()
        layers["distances"] = -root_distances * torch.linspace(0, 3, hidden_size)
        layers |= initialise_linear("second", hidden_size)
    return layers | {"output": 0.01 * torch.randn(label_count, hidden_size)}


def _select_frequent_keys(keys: KeyArray, max_count: int) -> KeyArray:
    """Return the most frequent keys, sorted. Singletons are left to train the unknown-key row."""
    distinct_keys, counts = np.unique(keys, return_counts=True)
    kept_count = min(max_count, (counts > 1).sum())
    return np.sort(distinct_keys[np.argsort(-counts, kind="stable")[:kept_count]])


def _compute_class_keys(template: str, class_count: int) -> KeyArray:
    """Return the key under `template` of each class id of a frozen table. The keys ascend."""
    classes = np.arange(class_count, dtype=np.uint64)
    groups = (classes > 0).astype(np.int32)  # class 0 is the boundary
    return SequenceBatch({template.split("@")[0]: classes}, groups, groups).hash_template(template)
