from contextlib import ExitStack

import pytest

from ime import Engine


@pytest.fixture(autouse=True)
def profile_path(isolated_home, tmp_path, monkeypatch):
    """The directory of the profile that commands use by default. It does not exist yet."""
    monkeypatch.setenv("IME_PROFILE", str(tmp_path / "profile"))
    return tmp_path / "profile"


@pytest.fixture
def open_profile_engine(profile_path):
    """A function that opens an engine on `profile_path`, which is closed after the test."""
    with ExitStack() as stack:
        yield lambda: stack.enter_context(Engine(profile=profile_path))
