"""Imports dominate start-up time and memory, so those of the typing commands are restricted."""

import subprocess
import sys

import pytest
from support.terminal import build_environment

TYPING = """
from ime import Engine

with Engine(profile=PROFILE) as engine:
    session = engine.session("今天")
    assert any([session.press(key).commit for key in "yi=== nihao ,"])
    engine.convert("ni hao, 2 ge")
"""
COMMAND = """
from ime.cli import cli

cli(ARGUMENTS, standalone_mode=False)
"""
ALLOWED_LIBRARIES = {"ime", "ime_ext", "xxhash", "cython_runtime"}
SLOW_MODULES = {
    "_hashlib",
    "asyncio",
    "importlib.metadata",
    "ime.models",
    "logging",
    "ssl",
    "tomllib",
}


def list_imports(script, home):
    """Return the modules and third-party packages that `script` imports after start-up."""
    script = f"import sys; initial = set(sys.modules)\n{script}\nprint(*set(sys.modules) - initial)"
    options = {"env": build_environment(home), "encoding": "utf-8", "stdin": subprocess.DEVNULL}
    modules = set(subprocess.check_output([sys.executable, "-c", script], **options).split()) - {
        "你好"
    }
    packages = {name.partition(".")[0] for name in modules} - sys.stdlib_module_names
    return modules, {name for name in packages if not name.startswith("_")}


@pytest.mark.parametrize("profile", [None, "profile"])
def test_engine_imports_only_allowed_modules(tmp_path, profile):
    script = TYPING.replace("PROFILE", repr(profile and str(tmp_path / profile)))
    modules, libraries = list_imports(script, tmp_path)
    assert "ime_ext.nn.lstm" in modules and libraries <= ALLOWED_LIBRARIES
    assert not modules & {*SLOW_MODULES, "json", "lzma"}
    assert ("sqlite3" in modules) == bool(profile)


def test_convert_command_imports_only_allowed_modules(tmp_path):
    modules, libraries = list_imports(
        COMMAND.replace("ARGUMENTS", "['convert', 'nihao']"), tmp_path
    )
    assert libraries <= {*ALLOWED_LIBRARIES, "click", "platformdirs"}
    assert not modules & {
        *SLOW_MODULES,
        "json",
        "ime.session",
        "ime.frontends",
        "ime.profile.storage.recovery",
    }


@pytest.mark.parametrize("server", ["serve", "lsp"])
def test_server_imports_only_allowed_modules(tmp_path, server):
    modules, libraries = list_imports(COMMAND.replace("ARGUMENTS", repr([server])), tmp_path)
    assert libraries <= {*ALLOWED_LIBRARIES, "click", "platformdirs", "wcwidth"}
    assert not modules & SLOW_MODULES - {
        "_hashlib"
    }  # which some builds of Python cannot do without
