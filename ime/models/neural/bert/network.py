"""BERT's forward pass in PyTorch, with a trainable low-rank adapter on its frozen weights."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from ime.models.neural.bert.base import LAYER_NORM_EPSILON, BertWeights

_LORA_RANK = 24


class AdaptedBert(nn.Module):
    """Adds a low-rank product to each matrix (LoRA, Hu et al. 2021), and a delta to each vector.

    `deltas` has the trainable parameters, under the names that `write_adapter` takes. The frozen
    matrices of dense layers are kept in `dense_dtype`.
    """

    def __init__(self, bert: BertWeights, dense_dtype: torch.dtype = torch.float32) -> None:
        super().__init__()
        self._layer_count, self._head_count = bert.layer_count, bert.head_count
        self.deltas: dict[str, nn.Parameter] = {}
        for name, values in bert.arrays.items():
            frozen = torch.from_numpy(values)
            if values.ndim == 1:
                self.deltas[name] = nn.Parameter(torch.zeros(len(values)))
            else:
                row_count, column_count = values.shape
                self.deltas[f"{name}.left"] = nn.Parameter(torch.zeros(_LORA_RANK, row_count))
                right = torch.randn(_LORA_RANK, column_count) / column_count**0.5
                self.deltas[f"{name}.right"] = nn.Parameter(right)
            if f"{name}.bias" in bert.arrays:
                frozen = frozen.to(dense_dtype)
            self.register_buffer(_make_attribute_name("base", name), frozen, persistent=False)
        for name, delta in self.deltas.items():  # checkpoints store these attribute names
            self.register_parameter(_make_attribute_name("change", name), delta)

    def forward(
        self, ids: Tensor, mixture_weights: Tensor, positions: Tensor, attention_mask: Tensor
    ) -> Tensor:
        """Return the last layer's states, shaped (row, token, dimension).

        A token's embedding is the sum of its characters `ids[row, token]`, scaled by
        `mixture_weights`. `attention_mask[row, i, j]` is true if token i attends to token j.
        """
        embeddings = torch.sum(self._embed("inputs", ids) * mixture_weights[..., None], 2)
        states = self._apply_layer_norm("inputs", embeddings + self._embed("positions", positions))
        for layer in range(self._layer_count):
            projections = self._apply_dense(f"{layer}.attend", states)
            projections = torch.unflatten(projections, -1, (3, self._head_count, -1))
            queries, keys, values = projections.permute(2, 0, 3, 1, 4)
            attended = functional.scaled_dot_product_attention(
                queries, keys, values, attention_mask[:, None]
            )
            attended = self._apply_dense(f"{layer}.mix", attended.transpose(1, 2).flatten(2))
            states = self._apply_layer_norm(f"{layer}.mix", states + attended)
            expanded = functional.gelu(self._apply_dense(f"{layer}.up", states))
            states = states + self._apply_dense(f"{layer}.down", expanded)
            states = self._apply_layer_norm(f"{layer}.down", states)
        return states

    def score_characters(self, states: Tensor) -> Tensor:
        """Return the logit of every character at each state's position."""
        transformed = functional.gelu(self._apply_dense("head", states))
        return self._apply_dense("outputs", self._apply_layer_norm("head", transformed))

    def _embed(self, name: str, ids: Tensor) -> Tensor:
        low_rank = functional.embedding(ids, self.deltas[f"{name}.left"].T)
        frozen = functional.embedding(ids, self._get_frozen(name))
        return frozen + low_rank @ self.deltas[f"{name}.right"]

    def _apply_dense(self, name: str, states: Tensor) -> Tensor:
        matrix = self._get_frozen(name)
        inputs = states.flatten(0, -2).to(matrix.dtype)
        frozen = functional.linear(inputs, matrix, self._get_adapted_vector(f"{name}.bias"))
        low_rank = functional.linear(inputs, self.deltas[f"{name}.right"])
        outputs = torch.addmm(frozen, low_rank, self.deltas[f"{name}.left"])
        return outputs.view(*states.shape[:-1], -1)

    def _apply_layer_norm(self, name: str, states: Tensor) -> Tensor:
        gain = self._get_adapted_vector(f"{name}.gain")
        shift = self._get_adapted_vector(f"{name}.shift")
        return functional.layer_norm(states.float(), gain.shape, gain, shift, LAYER_NORM_EPSILON)

    def _get_adapted_vector(self, name: str) -> Tensor:
        return self._get_frozen(name) + self.deltas[name]

    def _get_frozen(self, name: str) -> Tensor:
        return self.get_buffer(_make_attribute_name("base", name))


def _make_attribute_name(prefix: str, weight_name: str) -> str:
    """PyTorch does not allow a dot in the name of a parameter or buffer."""
    return f"{prefix}_{weight_name.replace('.', '_')}"
