"""What the cases of scaling.py share: their record, their inputs and a timer for commands."""

import lzma
import os
import subprocess
import time
from collections.abc import Callable
from itertools import cycle, islice
from pathlib import Path
from typing import NamedTuple

import terminals
from support.terminal import build_environment

from ime.evaluation.conversion_cases import read_conversion_cases

SECONDS, MS_PER_KEY = "s", "ms a key"
# Lets `train bert` find a cached base model, although it runs with an empty home directory.
HUGGING_FACE_VARIABLES = {"HF_HOME": Path.home() / ".cache/huggingface"} | {
    name: value for name, value in os.environ.items() if name.startswith("HF_")
}
MARKDOWN_SECTION = """
## 安装 `node.js`

- 运行 [脚本](src/build_index.py)，调用 fetchInvoiceRows。

```sh
make install
```

"""

type InputBuilder = Callable[[int], str | bytes]  # takes a size


class ScalingCase(NamedTuple):
    name: str
    size_unit: str  # what a size counts, such as "characters"
    small_size: int
    large_size: int
    time_unit: str
    measure: Callable[[int, Path], float]  # takes a size and an empty home directory


class BenchmarkInputs:
    """Pinyin and Chinese text of any size, from the `shared` data directory."""

    def __init__(self, shared: Path) -> None:
        self._shared = shared
        self._clauses = [
            row.keys for row in read_conversion_cases(shared / "eval/clauses/general.tsv")
        ]

    def get_clauses(self, count: int) -> list[str]:
        return list(islice(cycle(self._clauses), count))

    def get_pinyin_line(self, key_count: int, separator: str = "") -> str:
        return separator.join(self.get_clauses(key_count // 10 + 1))[:key_count]

    def read_text(self, character_count: int) -> str:
        with lzma.open(self._shared / "corpus/review--dbiir--UER-py.txt.xz", "rt") as stream:
            return stream.read(character_count)

    def read_markdown(self, character_count: int) -> str:
        """Return prose with a heading, a link and a code block after every 1,000 characters."""
        text = self.read_text(character_count).replace("`", "").replace("$", "")
        return MARKDOWN_SECTION.join(text[i : i + 1000] for i in range(0, len(text), 1000))


def run_commands(command_line: str, home: Path) -> float:
    """Run the semicolon-separated `ime` commands, and return the seconds that the last one took.

    Their standard input is the file `input` in `home`.
    """
    for arguments in command_line.split(";"):
        with (home / "input").open("rb") as source:
            start_time = time.perf_counter()
            result = subprocess.run(
                [*terminals.IME_COMMAND, *arguments.split()],
                cwd=home,
                env=build_environment(home, **HUGGING_FACE_VARIABLES),
                stdin=source,
                capture_output=True,
            )
        if result.returncode:
            raise RuntimeError((result.stderr or result.stdout).decode().splitlines()[-1])
    return time.perf_counter() - start_time


def write_input(home: Path, content: str | bytes) -> None:
    (home / "input").write_bytes(content if isinstance(content, bytes) else content.encode())


def measure_command(command_line: str, build_input: InputBuilder, size: int, home: Path) -> float:
    """Return the result of `run_commands`, on the input `build_input(size)`."""
    write_input(home, build_input(size))
    return run_commands(command_line, home)
