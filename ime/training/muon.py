"""The Muon optimiser (Jordan et al. 2024), with updates scaled to the RMS of AdamW's.

`torch.optim.Muon` always multiplies in bfloat16, which is very slow on a CPU that emulates it.
"""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

from ime.training.torch_device import get_training_dtype

_MOMENTUM = 0.95
_ADAMW_UPDATE_RMS = 0.2
# The coefficients of x, x³ and x⁵ in a polynomial that drives each singular value towards 1.
_NEWTON_SCHULZ_COEFFICIENTS = (3.4445, -4.775, 2.0315)
_NEWTON_SCHULZ_ITERATIONS = 5


class Muon(torch.optim.Optimizer):
    """Nesterov momentum with orthogonalised updates. Every parameter must be a matrix."""

    def __init__(
        self, matrices: Iterable[Tensor], learning_rate: float, weight_decay: float
    ) -> None:
        super().__init__(matrices, {"lr": learning_rate})
        self._weight_decay, self._dtype = weight_decay, get_training_dtype()

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            for weights in group["params"]:
                if not (state := self.state[weights]):
                    state["momentum_buffer"] = torch.zeros_like(weights)
                momentum = state["momentum_buffer"].lerp_(weights.grad, 1 - _MOMENTUM)
                update = _orthogonalise(weights.grad.lerp(momentum, _MOMENTUM).to(self._dtype))
                step_size = group["lr"] * _ADAMW_UPDATE_RMS * max(weights.shape) ** 0.5
                weights.mul_(1 - group["lr"] * self._weight_decay)
                weights.sub_(update, alpha=step_size)


def _orthogonalise(matrix: Tensor) -> Tensor:
    """Approximate the nearest matrix whose singular values are 1, by Newton-Schulz iteration."""
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonalise(matrix.T).T
    linear, cubic, quintic = _NEWTON_SCHULZ_COEFFICIENTS
    matrix = matrix / matrix.norm().clamp(min=1e-7)
    for _ in range(_NEWTON_SCHULZ_ITERATIONS):
        gram = matrix @ matrix.T
        polynomial = gram.addmm(gram, gram, beta=cubic, alpha=quintic)
        matrix = matrix.addmm(polynomial, matrix, beta=linear)
    return matrix
