"""What an sdist and a wheel contain. The kernels are not compiled."""

import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def list_files(directory, pattern="**/*"):
    paths = (path for path in directory.glob(pattern) if path.is_file())
    return {
        path.relative_to(directory).as_posix()
        for path in paths
        if path.suffix not in (".pyc", ".so")
    }


@pytest.fixture(scope="module")
def build_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("built")
    steps = ["egg_info", "--egg-base", directory, "build_py", "--build-lib", directory / "wheel"]
    subprocess.run([sys.executable, "setup.py", "-q", *steps], cwd=ROOT, check=True)
    return directory


def test_wheel_contains_package_plugins_and_model(build_directory):
    expected = list_files(ROOT, "ime/**/*") | list_files(ROOT, "ime_ext/**/*.pyi")
    expected |= {f"ime/{name}" for name in list_files(ROOT, "lexicon/*")}
    packaged = list_files(build_directory / "wheel")
    assert expected - packaged == set()
    assert {name.partition("/")[0] for name in packaged} == {"ime", "ime_ext"}


def test_sdist_contains_every_build_input(build_directory):
    expected = {"setup.py", "pyproject.toml", "README.md", "LICENSE"}
    expected |= {
        name for top in ("ime", "ime_ext", "lexicon") for name in list_files(ROOT, f"{top}/**/*")
    }
    listed = (
        (build_directory / "ime.egg-info" / "SOURCES.txt").read_text(encoding="utf-8").splitlines()
    )
    assert expected - set(listed) == set()
