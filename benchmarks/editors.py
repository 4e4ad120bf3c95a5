"""Measures the latency of the editor front ends, from writing a key to reading the candidates.

Vim, Neovim and Emacs run in a pseudo-terminal with the set-up that `ime editor` prints. The
servers are timed over their pipes. It needs the `test` extra.

Each round types the same keys into a new process with a new profile. The last column uses each
key's fastest round, which excludes most scheduling delays on a busy machine.
"""

import argparse
import re
import select
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from functools import partial
from itertools import chain
from pathlib import Path
from typing import NamedTuple

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

import key_latency
from support import editor_drivers as drivers
from support.terminal import Terminal

CLAUSES = [
    "zuotianwanshangxialeyichangdayu",
    "qingbazheduandaimazaijianchayibian",
    "haode",
    "womenxiagexingqizaitaolunzhegefangan",
    "ruguoceshimeiyoutongguojiubuyaohebing",
]
PARAGRAPH = "编辑器里的输入法要读光标前面的文字，再把候选词画在光标下面。" * 4 + "\n"
PAGE_TEXT, LARGE_TEXT = PARAGRAPH * 20, PARAGRAPH * (10**7 // len(PARAGRAPH.encode()))
PYTHON_SOURCE = "def add(first, second):\n    return first + second  # 求和\n\n\n" * 500 + "# "
FRAME_GAP_SECONDS = 0.01  # a frame is complete after this long without output
MAX_ACCIDENTAL_MATCH_LENGTH = 4  # of keys that the editor's own text may contain
TIMEOUT_SECONDS = 30.0

# Takes the home directory and a file name.
type EditorStarter = Callable[[Path, str], AbstractContextManager[Terminal]]

# {name: (its starter, the keys that go to the end of the text and turn the input on)}
EDITORS: dict[str, tuple[EditorStarter, str]] = {
    "Vim": (partial(drivers.start_vim, "vim"), "GA" + drivers.VIM_TOGGLE),
    "Neovim": (partial(drivers.start_vim, "nvim"), "GA" + drivers.VIM_TOGGLE),
    "Emacs": (drivers.start_emacs, "\x1b>" + drivers.EMACS_TOGGLE),
}


class EditorCase(NamedTuple):
    time_keys: Callable[[Path, list[str]], Iterator[float]]  # takes a home directory and clauses
    context: str  # the text before the cursor


def time_editor(
    start_editor: EditorStarter,
    setup_keys: str,
    file_name: str,
    text: str,
    home: Path,
    clauses: list[str],
) -> Iterator[float]:
    """Yield the seconds per key. `setup_keys` go to the end of `text` and turn the input on."""
    (home / file_name).write_text(text, "utf-8")
    with start_editor(home, file_name) as editor:
        editor.type_keys(setup_keys + "a", until=" 1 ")
        editor.type_keys(" ", until=lambda: " 1 " not in editor.text)
        for clause in clauses:
            for count, key in enumerate(clause, 1):
                start_time = time.perf_counter()
                editor.send(key)
                yield wait_for_frame(editor, clause[:count]) - start_time
            editor.type_keys(" ", until=lambda: " 1 " not in editor.text)
            while editor.read(0.05):
                pass


def wait_for_frame(editor: Terminal, keys: str) -> float:
    """Return the `perf_counter` time of the last byte of the frame that shows `keys`."""
    while True:
        last_read_time, timeout = None, TIMEOUT_SECONDS
        while select.select([editor.master], [], [], timeout)[0]:
            last_read_time, timeout = time.perf_counter(), FRAME_GAP_SECONDS
            editor.read(0)
        if last_read_time is None:
            sys.exit(f"{keys} was not drawn:\n{editor.text}")
        # Candidates have no labels while the keys end in English, as in a half-typed `meiyouto`.
        has_popup = " 1 " in editor.text or len(keys) > MAX_ACCIDENTAL_MATCH_LENGTH
        if has_popup and keys in re.sub(r"[\s'\\]", "", editor.text):
            return last_read_time


def time_serve(home: Path, clauses: list[str], context: str = PAGE_TEXT) -> Iterator[float]:
    """Yield the seconds per `press` request, including the Space that commits each clause."""
    with drivers.RpcClient(home) as client:
        session = client.call("open", context=context)["session"]
        for key in " ".join(clauses):
            start_time = time.perf_counter()
            client.call("press", session=session, key=key, width=80)
            yield time.perf_counter() - start_time
            time.sleep(FRAME_GAP_SECONDS)


def time_lsp(text: str, home: Path, clauses: list[str]) -> Iterator[float]:
    """Yield the seconds per key: an edit in the middle of `text`, then a completion request."""
    line = text.count("\n") // 2
    column = len(text.split("\n")[line]) // 2
    with drivers.LspClient(home) as client:
        client.open(text)
        client.replace_range(drivers.make_range(line, column, column), "a")
        edit = client.complete(line, column + 1)[0]["textEdit"]
        for clause in clauses:
            client.replace_range(edit["range"], edit["newText"])
            column = edit["range"]["start"]["character"] + len(edit["newText"])
            for key_column, key in enumerate(clause, column):
                time.sleep(FRAME_GAP_SECONDS)
                start_time = time.perf_counter()
                client.replace_range(drivers.make_range(line, key_column, key_column), key)
                edit = client.complete(line, key_column + 1)[0]["textEdit"]
                yield time.perf_counter() - start_time


def build_cases() -> dict[str, EditorCase]:
    files = {
        "a page": ("a.txt", PAGE_TEXT),
        "10 MB": ("a.txt", LARGE_TEXT),
        "a comment in Python": ("a.py", PYTHON_SOURCE),
    }
    lsp_texts = {
        "a page": PAGE_TEXT,
        "10 MB": LARGE_TEXT,
        "10 MB in one line": LARGE_TEXT.replace("\n", ""),
    }
    cases = {"`ime serve`": EditorCase(time_serve, PAGE_TEXT)}
    for kind, text in lsp_texts.items():
        cases[f"`ime lsp`, {kind}"] = EditorCase(partial(time_lsp, text), text[: len(text) // 2])
    for editor, (start_editor, setup_keys) in EDITORS.items():
        for kind, (file_name, text) in files.items():
            time_keys = partial(time_editor, start_editor, setup_keys, file_name, text)
            cases[f"{editor}, {kind}"] = EditorCase(time_keys, text)
    return cases


def time_round(case: EditorCase) -> list[float]:
    """Return the milliseconds per key of one run of `case`, in a new home directory."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
        return [1000 * seconds for seconds in case.time_keys(Path(home), CLAUSES)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "only", nargs="?", default="", help="a regular expression that selects the cases"
    )
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    key_latency.print_header("Best-round p99, ms")
    for name, case in build_cases().items():
        if re.search(options.only, name):
            rounds, engine_ms = [], []
            for _ in range(options.rounds):
                rounds.append(time_round(case))
                engine_ms += key_latency.measure_engine_keys(
                    CLAUSES, case.context, FRAME_GAP_SECONDS
                )
            best_p99 = key_latency.compute_p99(list(map(min, zip(*rounds, strict=True))))
            key_latency.print_row(name, list(chain(*rounds)), engine_ms, f"{best_p99:.1f}")


if __name__ == "__main__":
    main()
