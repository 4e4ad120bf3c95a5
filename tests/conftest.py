import os

import pytest

os.environ["LANGUAGE"] = "en"  # the tests expect English messages, in subprocesses too


@pytest.fixture
def isolated_home(tmp_path, monkeypatch):
    """Run the test in `tmp_path`, with an empty home directory and so no profile or settings."""
    home = tmp_path / "home"
    for name in ("HOME", "XDG_DATA_HOME", "XDG_CONFIG_HOME"):
        monkeypatch.setenv(name, str(home))
    for name in ("IME_PROFILE", "IME_CONFIG"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.chdir(tmp_path)
    return home
