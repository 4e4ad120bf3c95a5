"""Finds the common prefix and suffix of two long strings.

Blocks of decreasing size are compared with `str` methods, so few steps run in Python.
"""

_BLOCK_LENGTHS = (1 << 14, 1 << 7, 1)  # characters


def get_common_prefix_length(first: str, second: str) -> int:
    length, max_length = 0, min(len(first), len(second))
    for block_length in _BLOCK_LENGTHS:
        while length + block_length <= max_length and first.startswith(
            second[length : length + block_length], length
        ):
            length += block_length
    return length


def get_common_suffix_length(first: str, second: str) -> int:
    length, max_length = 0, min(len(first), len(second))
    for block_length in _BLOCK_LENGTHS:
        while length + block_length <= max_length and first.endswith(
            second[-length - block_length : len(second) - length], 0, len(first) - length
        ):
            length += block_length
    return length
