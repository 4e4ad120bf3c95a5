"""Measures the terminal front ends from outside, through a pseudo-terminal.

python benchmarks/terminals.py keys      from writing a key to reading the redrawn candidates
python benchmarks/terminals.py cat       `cat` of a large file under `ime run` and under `script`
"""

import argparse
import math
import os
import select
import statistics
import subprocess
import sys
import tempfile
import termios
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import key_latency

IME_COMMAND = [sys.executable, "-m", "ime"]
PROMPT_COMMAND = [sys.executable, str(Path(__file__).parents[1] / "demo" / "prompt.py")]
PLAIN_PROMPT_COMMAND = [sys.executable, "-c", "import prompt_toolkit; prompt_toolkit.prompt()"]
CLAUSES = [
    "jintiantianqizhenhao",
    "womenyiqiqugongyuansanbuba",
    "zhegewentiwoyijingxianglehenjiu",
    "qingzaixiawusandianzhiqianbabaogaofageiwo",
    "ruguomingtianxiayubisaijiuhuituichidaoxiagexingqi",
    "xiexie",
]
PARAGRAPH = "终端里的输入法要在每次按键之后立刻画出候选词，哪怕屏幕上已经写满了字。" * 6 + "\n"
LOG_LINES = {
    "plain": "2024-05-01 12:00:00 INFO request 4711 served in 12 ms, 请求已完成\n",
    "coloured": "\x1b[2m2024-05-01 12:00:00\x1b[0m \x1b[32mINFO\x1b[0m request 4711, 请求已完成\n",
}
# The last bytes of a frame: prompt_toolkit shows the cursor, and `ime run` restores it.
PROMPT_TOOLKIT_FRAME_END, PROXY_FRAME_END = b"\x1b[?25h", b"\x1b8"
FRAME_GAP_SECONDS = 0.01  # a frame is complete after this long without output
SMALL_SIZE, LARGE_SIZE = (24, 80), (50, 160)  # rows and columns


class KeyTimings(NamedTuple):
    startup_seconds: float  # until the first frame
    latencies_ms: list[float]  # per key, until the frame has been read
    cpu_times_ms: list[float]  # per key, of the front end's main thread


@contextmanager
def run_in_terminal(
    command: list[str], home: Path, size: tuple[int, int] = SMALL_SIZE
) -> Iterator[int]:
    """Yield the master descriptor of the pseudo-terminal in which `command` runs."""
    master_fd, slave_fd = os.openpty()
    termios.tcsetwinsize(master_fd, size)
    environment = {"HOME": str(home), "PATH": os.environ["PATH"], "TERM": "xterm-256color"}
    environment |= {"LC_ALL": "C.UTF-8", "PROMPT_TOOLKIT_NO_CPR": "1"}
    process = subprocess.Popen(
        command, cwd=home, env=environment, preexec_fn=lambda: os.login_tty(slave_fd)
    )
    os.close(slave_fd)
    try:
        yield master_fd
    finally:
        os.close(master_fd)
        process.wait()
        for path in home.glob("*.unsaved"):  # the next editor would offer to restore it
            path.unlink()


def wait_for_frame(master_fd: int, frame_end: bytes) -> float:
    """Read until the output pauses, and return the `perf_counter` of the last frame."""
    output, end_time = b"", None
    while select.select([master_fd], [], [], FRAME_GAP_SECONDS if end_time else 30)[0]:
        output += os.read(master_fd, 1 << 16)
        if frame_end in output:
            output, end_time = b"", time.perf_counter()
    if end_time is None:
        sys.exit(f"no frame within 30 seconds; the output ends with {output[-500:]!r}")
    return end_time


def get_cpu_time_ms(master_fd: int) -> float:
    """Return the CPU time of the foreground program's main thread, or NaN outside Linux."""
    try:
        schedstat = Path(f"/proc/{os.tcgetpgrp(master_fd)}/schedstat").read_text()
    except OSError:
        return math.nan
    return int(schedstat.split()[0]) / 1e6


def measure_keys(
    command: list[str],
    frame_end: bytes,
    home: Path,
    clauses: list[str],
    size: tuple[int, int] = SMALL_SIZE,
    setup_keys: bytes = b"",
) -> KeyTimings:
    """Send `setup_keys`, which are not timed, and then type and commit `clauses`."""
    start_time, latencies_ms, cpu_times_ms = time.perf_counter(), [], []
    with run_in_terminal(command, home, size) as master_fd:
        startup_seconds = wait_for_frame(master_fd, frame_end) - start_time
        os.write(master_fd, setup_keys)
        while select.select([master_fd], [], [], 0.5)[0]:
            os.read(master_fd, 1 << 16)
        for key in " ".join(clauses):
            initial_cpu_ms, press_time = get_cpu_time_ms(master_fd), time.perf_counter()
            os.write(master_fd, key.encode())
            latencies_ms.append(1000 * (wait_for_frame(master_fd, frame_end) - press_time))
            cpu_times_ms.append(get_cpu_time_ms(master_fd) - initial_cpu_ms)
    return KeyTimings(startup_seconds, latencies_ms, cpu_times_ms)


def report_key_latency(home: Path, rounds: int) -> None:
    (home / "page.txt").write_text(PARAGRAPH * 40, encoding="utf-8")
    (home / "book.txt").write_text(PARAGRAPH * 5000, encoding="utf-8")
    edit_page, edit_book = [*IME_COMMAND, "page.txt"], [*IME_COMMAND, "book.txt"]
    key_latency.print_header("Processor p99, ms", "Start-up, ms")
    for name, command, size in [
        ("`ime run -- cat`", [*IME_COMMAND, "run", "cat"], SMALL_SIZE),
        ("`PromptSession`", PROMPT_COMMAND, SMALL_SIZE),
        ("`PromptSession` without `attach`", PLAIN_PROMPT_COMMAND, SMALL_SIZE),
        ("Editor, empty, 80×24", IME_COMMAND, SMALL_SIZE),
        ("Editor, a full screen, 80×24", edit_page, SMALL_SIZE),
        ("Editor, a full screen, 160×50", edit_page, LARGE_SIZE),
        ("Editor, a million characters, 80×24", edit_book, SMALL_SIZE),
    ]:
        frame_end = PROXY_FRAME_END if "run" in command else PROMPT_TOOLKIT_FRAME_END
        timings = measure_keys(command, frame_end, home, CLAUSES * rounds, size)
        engine_ms = []
        if command is not PLAIN_PROMPT_COMMAND:  # the cursor starts with no text before it
            engine_ms = key_latency.measure_engine_keys(CLAUSES * rounds, "", FRAME_GAP_SECONDS)
        cpu_p99 = f"{key_latency.compute_p99(timings.cpu_times_ms):.1f}"
        startup = f"{1000 * timings.startup_seconds:.0f}"
        key_latency.print_row(name, timings.latencies_ms, engine_ms, cpu_p99, startup)


def measure_run_seconds(command: list[str], home: Path) -> float:
    """Return the time to start `command` and read all of its output."""
    start_time = time.perf_counter()
    with run_in_terminal(command, home) as master_fd, suppress(OSError):
        while os.read(master_fd, 1 << 20):
            pass
    return time.perf_counter() - start_time


def report_output_throughput(home: Path, rounds: int, megabytes: int) -> None:
    script_command = ["script", "-q", "/dev/null", "cat", "log"]
    if sys.platform == "linux":
        script_command = ["script", "-qc", "cat log", "/dev/null"]
    commands = [script_command, [*IME_COMMAND, "run", "cat", "log"]]
    print(f"{'text':10}{'script s':>10}{'ime run s':>11}{'ratio':>7}")
    for name, line in LOG_LINES.items():
        (home / "log").write_bytes(line.encode() * (megabytes * 10**6 // len(line.encode())))
        runs = [[measure_run_seconds(command, home) for command in commands] for _ in range(rounds)]
        script_seconds, ime_seconds = map(statistics.median, zip(*runs, strict=True))
        ratio = ime_seconds / script_seconds
        print(f"{name:10}{script_seconds:10.2f}{ime_seconds:11.2f}{ratio:7.2f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("benchmark", choices=["keys", "cat"])
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--megabytes", type=int, default=100)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as home:
        if options.benchmark == "keys":
            report_key_latency(Path(home), options.rounds)
        else:
            report_output_throughput(Path(home), options.rounds, options.megabytes)


if __name__ == "__main__":
    main()
