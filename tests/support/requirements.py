"""Skips a test whose external program or oracle is missing. With CI=true it fails instead."""

import importlib
import importlib.util
import os
import shutil

import pytest

__tracebackhide__ = True  # pytest then reports the line in the test


def report_missing(reason):
    """Skip the test with `reason`, or fail it when CI=true."""
    report = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
    report(reason)


def require_program(program):
    """Return the path of `program`, or report it as missing."""
    return shutil.which(program) or report_missing(f"{program} is not installed")


def import_oracle(module_name):
    """Return a module that `make oracles` installs, or report it as missing."""
    if not importlib.util.find_spec(module_name):
        report_missing(f"{module_name} is not installed: run `make oracles`")
    return importlib.import_module(module_name)
