"""Fuzzes the parsers, with the kernels built under AddressSanitizer and UBSan. Requires GCC.

    python tests/fuzzing/run.py                        every target, for 20 CPU seconds each
    python tests/fuzzing/run.py arpa --first 17 -n 1   one case
    python tests/fuzzing/run.py --model mine.bin       corrupted copies of a reranker model

A case is a target and a seed. The first failure ends the run, and prints its case.
"""

import argparse
import faulthandler
import os
import shutil
import subprocess
import sys
import tempfile
import time
from itertools import count, islice
from pathlib import Path
from random import Random

ROOT = Path(__file__).parents[2]
BUILD_DIRECTORY = ROOT / "build" / "sanitized"
CASE_TIMEOUT_SECONDS = 60


def build_sanitized_kernels():
    """Build the kernels that have changed, and return the environment that loads them."""
    directories = ["--build-lib", BUILD_DIRECTORY, "--build-temp", BUILD_DIRECTORY / "objects"]
    build_options = {"cwd": ROOT, "env": {**os.environ, "IME_SANITIZE": "1"}}
    subprocess.check_call(
        [sys.executable, "setup.py", "-q", "build_ext", *directories], **build_options
    )
    shutil.copy(ROOT / "ime_ext" / "__init__.py", BUILD_DIRECTORY / "ime_ext")
    runtimes = [
        subprocess.check_output(["g++", f"-print-file-name={name}"], text=True).strip()
        for name in ("libasan.so", "libstdc++.so")
    ]
    return os.environ | {
        "LD_PRELOAD": " ".join(runtimes),
        "PYTHONPATH": os.pathsep.join(map(str, [BUILD_DIRECTORY, ROOT / "tests"])),
        "PYTHONMALLOC": "malloc",  # gives each Python object its own red zones
        "ASAN_OPTIONS": "detect_leaks=0:abort_on_error=1:malloc_context_size=2",
        "UBSAN_OPTIONS": "halt_on_error=1:abort_on_error=1:print_stacktrace=1",
    }


def run_targets(options, log):
    """Run the cases. Each is first written to the file `log`, which outlives a crash."""
    from fuzzing.model_targets import make_reranker_target
    from fuzzing.targets import TARGETS

    import ime_ext

    assert BUILD_DIRECTORY in Path(ime_ext.__file__).parents
    targets = {name: TARGETS[name] for name in options.targets}
    targets |= {str(path): make_reranker_target(path) for path in options.model}
    for name, target in (targets or TARGETS).items():
        with tempfile.TemporaryDirectory() as directory, target(Path(directory)) as run_case:
            deadline = time.process_time() + options.seconds
            for case_count, seed in enumerate(islice(count(options.first), options.cases), 1):  # noqa: B007
                log.write_text(f"{name} --first {seed} -n 1")
                faulthandler.dump_traceback_later(CASE_TIMEOUT_SECONDS, exit=True)
                run_case(Random(seed))
                if time.process_time() > deadline:
                    break
            faulthandler.cancel_dump_traceback_later()
        print(f"{name}: {case_count:,} cases", flush=True)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("targets", nargs="*", help="keys of TARGETS in targets.py")
    parser.add_argument("--model", type=Path, action="append", default=[])
    parser.add_argument("--seconds", type=float, default=20)
    parser.add_argument("--first", type=int, default=0, help="the seed to start from")
    parser.add_argument("-n", "--cases", type=int)
    parser.add_argument("--log", type=Path, help=argparse.SUPPRESS)  # set in the child process
    options = parser.parse_args()
    if options.log:
        return run_targets(options, options.log)
    with tempfile.NamedTemporaryFile("r") as log:
        command = [sys.executable, "-X", "faulthandler", *sys.argv, "--log", log.name]
        if subprocess.call(command, env=build_sanitized_kernels()):
            sys.exit(f"The case that failed: {log.read()}")


if __name__ == "__main__":
    main()
