"""Runs check_kernels.cpp on this CPU, and cross-compiled on emulated Arm CPUs."""

import json
import subprocess
from pathlib import Path

import pytest
from support.requirements import require_program

from ime_ext.nn.quantized_model import SUPPORTED_INSTRUCTION_SETS

SOURCE_PATH = Path(__file__).with_name("check_kernels.cpp")
# The options of setup.py that affect the generated code.
COMPILER_OPTIONS = ["-O3", "-fno-math-errno", "-fno-trapping-math", "-ffp-contract=off"]


def compile_program(output_directory, *compiler_command):
    program_path = output_directory / "check_kernels"
    options = ["-std=c++17", "-pthread", *COMPILER_OPTIONS, f"-I{SOURCE_PATH.parents[2]}"]
    subprocess.run([*compiler_command, *options, SOURCE_PATH, "-o", program_path], check=True)
    return program_path


def read_report(*command):
    return json.loads(subprocess.check_output(command, cwd=command[-1].parent))


def check_results(report, expected_instruction_sets):
    expected_counts = [(name, 0) for name in expected_instruction_sets]
    assert list(report["wrong_products"].items()) == expected_counts
    assert report["max_float_difference"] < 1e-4
    fastest_hash, plain_hash = report["log_linear_hashes"]
    assert fastest_hash == plain_hash


@pytest.fixture(scope="module")
def native_report(tmp_path_factory):
    return read_report(compile_program(tmp_path_factory.mktemp("native"), require_program("c++")))


@pytest.fixture(scope="module")
def arm_program(tmp_path_factory):
    require_program("qemu-aarch64")
    compiler = require_program("aarch64-linux-gnu-g++")
    return compile_program(tmp_path_factory.mktemp("arm"), compiler, "-static")


def test_native_kernels_match_reference(native_report):
    check_results(native_report, SUPPORTED_INSTRUCTION_SETS)


# The Cortex-A53 has no dot-product extension, so there one `sdot` would raise SIGILL.
@pytest.mark.parametrize(
    ("cpu", "expected_instruction_sets"),
    [("cortex-a53", ["neon", "plain"]), ("neoverse-n1", ["neon-dotprod", "neon", "plain"])],
)
def test_arm_kernels_are_selected_and_match_reference(
    arm_program, native_report, cpu, expected_instruction_sets
):
    report = read_report("qemu-aarch64", "-cpu", cpu, arm_program)
    check_results(report, expected_instruction_sets)
    assert report["float_kernels"] == ["neon", "plain"]
    assert report["log_linear_hashes"] == native_report["log_linear_hashes"]


def test_dispatch_executes_each_arm_kernel(arm_program, tmp_path):
    """Equal results alone would not reveal a dispatch that falls back to the plain loop."""
    log_path = tmp_path / "translated_blocks.log"  # it has the symbol of every executed function
    read_report("qemu-aarch64", "-cpu", "neoverse-n1", "-d", "in_asm", "-D", log_path, arm_program)
    log = log_path.read_text(encoding="utf-8")
    assert "DotprodKernel" in log and "NeonKernel" in log
