"""Estimates of the memory that count-based training needs, to keep it within `--memory`."""

from ime.errors import ImeError

MEGABYTE = 1 << 20
BYTES_PER_HANDLE = 250  # bookkeeping for one task result, whether in memory or spilled

_PROCESS_BYTES = 90 * MEGABYTE  # the interpreter, numpy, and the input and output buffers
_BYTES_PER_VOCABULARY_WORD = 300
_MIN_SHARD_TOKENS = 1 << 17
_READER_BYTES = 128 * MEGABYTE  # the process and a lexicon segmenter, while the corpus is read
_BYTES_PER_RAW_CHARACTER = 128  # mostly the segmenter's lattice
_BYTES_PER_SEGMENTED_CHARACTER = 32  # copies of the line as text, UTF-8 and ids


def estimate_fixed_bytes(vocabulary_size: int) -> int:
    """Return the memory that training needs whatever the length of the corpus."""
    return _PROCESS_BYTES + vocabulary_size * _BYTES_PER_VOCABULARY_WORD


def estimate_task_bytes_per_token(order: int) -> int:
    """Return an upper bound on what a counting or smoothing task allocates per input token."""
    return 90 + 20 * order


def estimate_min_task_bytes(token_count: int, order: int) -> int:
    """Return the smallest budget for the tasks, and their results, on a corpus of `token_count`.

    Running tasks get half of the budget. Smaller shards exchange quadratically more blocks, and
    the handles of those blocks must fit in a quarter of it.
    """
    bytes_per_token = estimate_task_bytes_per_token(order)
    handle_bound = int((16 * BYTES_PER_HANDLE * (token_count * bytes_per_token) ** 2) ** (1 / 3))
    return max(2 * _MIN_SHARD_TOKENS * bytes_per_token, handle_bound)


def check_memory(limit_bytes: int, required_bytes: int, subject: str) -> None:
    """Raise `ImeError` if `required_bytes` exceeds `limit_bytes`.

    `subject` is a plural noun phrase for what needs the memory. It starts the message.
    """
    if limit_bytes < required_bytes:
        raise ImeError(f"{subject} need --memory {required_bytes // MEGABYTE + 1}M or more")


def compute_task_budget(
    limit_bytes: int, token_count: int, order: int, vocabulary_size: int, reserved_bytes: int = 0
) -> int:
    """Return the part of `limit_bytes` that is left for tasks and their results.

    `reserved_bytes` are in use by the caller. Raises `ImeError` if too little is left.
    """
    fixed_bytes = estimate_fixed_bytes(vocabulary_size) + reserved_bytes
    check_memory(
        limit_bytes,
        fixed_bytes + estimate_min_task_bytes(token_count, order),
        f"{token_count:,} words, {vocabulary_size:,} of them distinct,",
    )
    return limit_bytes - fixed_bytes


def get_max_line_length(limit_bytes: int, segmented: bool) -> int:
    """Return the length, in characters, of the longest corpus line that fits in `limit_bytes`.

    A line is tokenized whole. `segmented` means that it only has to be split at whitespace.
    """
    character_bytes = _BYTES_PER_SEGMENTED_CHARACTER if segmented else _BYTES_PER_RAW_CHARACTER
    return (limit_bytes - _READER_BYTES) // character_bytes
