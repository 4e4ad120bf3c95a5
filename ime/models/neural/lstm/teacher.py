"""The teacher from which the LSTM is distilled: BERT, fine-tuned to predict the next character."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ime.errors import ImeError
from ime.models.neural.bert.base import LAYER_NORM_EPSILON, MAX_POSITIONS, BertWeights
from ime.models.neural.character_corpus import CharacterIds
from ime.models.neural.character_dataset import CharacterDataset
from ime.training.arrays import IntArray
from ime.training.checkpoint import Checkpoint, CheckpointFile
from ime.training.muon import Muon
from ime.training.state import TrainingState
from ime.training.torch_device import compile_for_gpu, get_training_device

_DROPOUT = 0.05
_LEARNING_RATE = 4e-4
# Maps the parameter names of `nn.TransformerEncoderLayer` to the names in `BertWeights`.
_LAYER_WEIGHT_NAMES = {
    "self_attn.in_proj_weight": "attend",
    "self_attn.in_proj_bias": "attend.bias",
    "self_attn.out_proj.weight": "mix",
    "self_attn.out_proj.bias": "mix.bias",
    "norm1.weight": "mix.gain",
    "norm1.bias": "mix.shift",
    "linear1.weight": "up",
    "linear1.bias": "up.bias",
    "linear2.weight": "down",
    "linear2.bias": "down.bias",
    "norm2.weight": "down.gain",
    "norm2.bias": "down.shift",
}


class CausalBert(nn.Module):
    """BERT with a causal attention mask. Checkpoints store the attribute names."""

    def __init__(self, bert: BertWeights) -> None:
        super().__init__()
        tensors = {name: torch.tensor(values) for name, values in bert.arrays.items()}
        # The weights outside the encoder layers: the embeddings and the output head.
        self.ends = nn.ParameterDict(
            {name.replace(".", "_"): tensors[name] for name in tensors if not name[0].isdigit()}
        )
        self.layers = nn.ModuleList(
            _build_layer(tensors, index, bert.head_count) for index in range(bert.layer_count)
        )
        self._compiled_layers = [compile_for_gpu(layer) for layer in self.layers]

    def forward(self, ids: Tensor) -> Tensor:
        """Return the logits of the character after each of `ids`, which is (time, stream)."""
        weights, length = self.ends, len(ids)
        states = functional.embedding(ids, weights["inputs"]) + weights["positions"][:length, None]
        states = self._apply_layer_norm("inputs", states)
        causal_mask = torch.ones(length, length, dtype=torch.bool, device=ids.device).triu(1)
        for layer in self._compiled_layers:
            states = layer(states, causal_mask, is_causal=True)
        states = functional.gelu(functional.linear(states, weights["head"], weights["head_bias"]))
        states = self._apply_layer_norm("head", states)
        return functional.linear(states, weights["outputs"], weights["outputs_bias"])

    def restore(self, checkpoint: Checkpoint) -> None:
        """Load the weights that `TeacherTask.save` wrote."""
        self.load_state_dict(
            {name: torch.tensor(array) for name, array in checkpoint.arrays.items()}
        )

    def _apply_layer_norm(self, name: str, states: Tensor) -> Tensor:
        gain, shift = self.ends[f"{name}_gain"], self.ends[f"{name}_shift"]
        return functional.layer_norm(states.float(), gain.shape, gain, shift, LAYER_NORM_EPSILON)


def _build_layer(tensors: dict[str, Tensor], layer_index: int, head_count: int) -> nn.Module:
    feed_forward_size, dimension = tensors[f"{layer_index}.up"].shape
    layer = nn.TransformerEncoderLayer(
        dimension, head_count, feed_forward_size, 0, "gelu", LAYER_NORM_EPSILON
    )
    layer.dropout1.p = layer.dropout2.p = _DROPOUT
    layer.load_state_dict(
        {key: tensors[f"{layer_index}.{name}"] for key, name in _LAYER_WEIGHT_NAMES.items()}
    )
    return layer


class TeacherTask:
    """The `TorchTask` of the teacher. It saves the weights as a checkpoint with `config_hash`."""

    def __init__(self, teacher: CausalBert, dataset: CharacterDataset, config_hash: str) -> None:
        if min(dataset.epoch_length, len(dataset.held_out_text)) <= MAX_POSITIONS:
            raise ImeError(
                f"the corpus is too small: it gives {dataset.epoch_length} training and"
                f" {len(dataset.held_out_text)} held-out characters, and the teacher needs more"
                f" than {MAX_POSITIONS} of each"
            )
        self.model, self._dataset, self._config_hash = teacher, dataset, config_hash
        self._stream_count = dataset.count_streams(MAX_POSITIONS)
        self.batch_size = self._stream_count * MAX_POSITIONS
        self.steps_per_epoch = dataset.count_steps_per_epoch(MAX_POSITIONS)
        self._compute_cross_entropy = compile_for_gpu(_compute_cross_entropy)

    def create_optimisers(self) -> list[torch.optim.Optimizer]:
        layer_weights = [*self.model.layers.parameters()]
        matrices = [weights for weights in layer_weights if weights.dim() == 2]
        vectors = [weights for weights in layer_weights if weights.dim() == 1]
        adam_weights = [*self.model.ends.values(), *vectors]
        return [
            Muon(matrices, _LEARNING_RATE, weight_decay=0.02),
            torch.optim.AdamW(
                adam_weights, _LEARNING_RATE, (0.9, 0.99), weight_decay=0, fused=True
            ),
        ]

    def compute_loss(self, step: int) -> Tensor:
        return self._compute_span_loss(*self._dataset.locate_batch(step, MAX_POSITIONS))

    def compute_held_out_loss(self) -> float:
        text = self._dataset.held_out_text
        starts = np.arange(self._stream_count) * len(text) // self._stream_count
        return self._compute_span_loss(text, starts).item()

    def save(self, path: Path) -> None:
        arrays = {
            name: tensor.numpy(force=True) for name, tensor in self.model.state_dict().items()
        }
        CheckpointFile(path, self._config_hash).save(TrainingState(), arrays)

    def _compute_span_loss(self, text: CharacterIds, starts: IntArray) -> Tensor:
        spans = text.take(np.arange(MAX_POSITIONS + 1)[:, None] + starts, mode="wrap")
        ids = torch.from_numpy(spans.astype(np.int64)).to(get_training_device())
        return self._compute_cross_entropy(self.model.forward(ids[:-1]), ids[1:])


def _compute_cross_entropy(logits: Tensor, targets: Tensor) -> Tensor:
    return functional.cross_entropy(logits.flatten(0, 1).float(), targets.flatten())
