"""The device and the floating-point type that PyTorch models train with."""

from collections.abc import Callable
from typing import Any, cast

import torch


def get_training_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def get_training_dtype() -> torch.dtype:
    """Return bfloat16 if the device supports it natively. Emulation is slower than float32."""
    if get_training_device().type == "cuda":
        has_bfloat16 = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        has_bfloat16 = torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if has_bfloat16 else torch.float32


def make_autocast() -> torch.autocast:
    """Return a context in which matrix products use the type of `get_training_dtype`."""
    enabled = get_training_dtype() == torch.bfloat16
    return torch.autocast(get_training_device().type, torch.bfloat16, enabled=enabled)


def compile_for_gpu[F: Callable[..., Any]](function: F) -> F:
    """On a GPU, compile `function` at its first call with each shape. On a CPU, return it."""
    if get_training_device().type != "cuda":
        return function
    return cast(F, torch.compile(function, dynamic=False))
