"""Measures start-up time against libime, and the peak memory of each front end. Linux only.

Start-up is the whole run of a process that converts `nihao`, with a profile in use. The two engines
alternate, so that load on the machine affects both. Compile the bytecode first, as pip does,
and build libime's driver with peers/build.sh.
"""

import argparse
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import terminals
from editors import PAGE_TEXT  # also adds tests/ to sys.path
from peers.engines import EngineLauncher
from support.editor_drivers import LspClient, RpcClient

from ime.evaluation.conversion_cases import read_conversion_cases

INITIALS = "zsyj" * 25  # the input with the largest search space


def report_startup(ime: Path, home: Path, rounds: int) -> None:
    environment = {"HOME": str(home), "PATH": os.environ["PATH"]}
    subprocess.run(
        [ime, "words", "add", "李晓燚"], env=environment, check=True, capture_output=True
    )
    commands = {
        "ime": [ime, "convert", "nihao"],
        "libime": EngineLauncher("libime").build_command(),
    }
    times_ms: dict[str, list[float]] = {name: [] for name in commands}
    for _ in range(rounds):
        for name, command in commands.items():
            start_time = time.perf_counter()
            output = subprocess.check_output(command, input=b"convert\t\tnihao\n", env=environment)
            times_ms[name].append(1000 * (time.perf_counter() - start_time))
            assert output.decode().startswith("你好")
    for statistic in (statistics.median, min):
        ime_ms, libime_ms = map(statistic, times_ms.values())
        ratio = ime_ms / libime_ms
        print(f"{statistic.__name__:7}ime {ime_ms:.0f} ms, libime {libime_ms:.0f} ms: {ratio:.2f}")


def read_peak_megabytes(pid: int) -> float:
    """Return the peak resident size, after waiting for the profile's thread to save."""
    time.sleep(1.5)
    status = Path(f"/proc/{pid}/status").read_text()
    return int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) * 1024 / 1e6


def measure_peak_memory(home: Path, clauses: list[str]) -> Iterator[tuple[str, float]]:
    """Yield each front end's name and peak megabytes, after it has committed `clauses`."""
    keys = " ".join([*clauses, ""])
    (home / "page.txt").write_text(PAGE_TEXT, encoding="utf-8")
    profile = ["--profile", str(home / "profile")]
    for name, arguments, frame_end in [
        ("ime", [*profile, "page.txt"], terminals.PROMPT_TOOLKIT_FRAME_END),
        ("ime run", ["run", *profile, "cat"], terminals.PROXY_FRAME_END),
    ]:
        with terminals.run_in_terminal([*terminals.IME_COMMAND, *arguments], home) as master_fd:
            terminals.wait_for_frame(master_fd, frame_end)
            for key in keys:
                os.write(master_fd, key.encode())
                terminals.wait_for_frame(master_fd, frame_end)
            yield name, read_peak_megabytes(os.tcgetpgrp(master_fd))
    with RpcClient(home) as server:
        server.type(server.call("open", context=PAGE_TEXT)["session"], keys)
        yield "ime serve", read_peak_megabytes(server.process.pid)
    with LspClient(home) as server:
        for clause in clauses:
            server.open(PAGE_TEXT + clause)
            command = server.complete(PAGE_TEXT.count("\n"), len(clause))[0]["command"]
            del command["title"]
            server.call("workspace/executeCommand", **command)
        yield "ime lsp", read_peak_megabytes(server.process.pid)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shared", type=Path, default=Path("../shared"), help="contains eval/")
    parser.add_argument(
        "--profile", type=Path, help="a profile to copy, such as profiles.py's `full`"
    )
    parser.add_argument("--ime", type=Path, default=Path(sys.executable).with_name("ime"))
    parser.add_argument(
        "--rounds", type=int, default=31, help="start-up runs; 0 measures only memory"
    )
    options = parser.parse_args()
    clauses = [
        row.keys for row in read_conversion_cases(options.shared / "eval/clauses/social.tsv")[:60]
    ]
    cases = [("six sentences", None, terminals.CLAUSES)]
    if options.profile:
        label = "100 initials and 60 sentences, on that profile"
        cases.append((label, options.profile, [INITIALS, *clauses]))
    if options.rounds:
        with tempfile.TemporaryDirectory() as home:
            report_startup(options.ime, Path(home), options.rounds)
    for label, profile, case_clauses in cases:
        with tempfile.TemporaryDirectory() as home:
            if profile:
                shutil.copytree(profile, Path(home) / "profile")
            peaks = measure_peak_memory(Path(home), case_clauses)
            summary = ", ".join(f"{name} {megabytes:.1f}" for name, megabytes in peaks)
            print(f"peak MB after {label}: {summary}", flush=True)


if __name__ == "__main__":
    main()
