"""The CPU's instruction set and core count, as the kernels should use them."""

import os

from ime.errors import ImeError
from ime_ext.nn.quantized_model import SUPPORTED_INSTRUCTION_SETS


def get_instruction_set() -> str:
    """Return the instruction set named by `IME_INSTRUCTIONS`, or else the fastest supported one."""
    name = os.environ.get("IME_INSTRUCTIONS") or SUPPORTED_INSTRUCTION_SETS[0]
    if name not in SUPPORTED_INSTRUCTION_SETS:
        supported = ", ".join(SUPPORTED_INSTRUCTION_SETS)
        raise ImeError(f"IME_INSTRUCTIONS must be one of {supported} on this CPU, got {name!r}")
    return name


def get_cpu_count() -> int:
    """Return the number of logical CPUs that this process may use."""
    return os.process_cpu_count() or 1
