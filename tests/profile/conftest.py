import pytest
from support.cli import run_cli

from ime import Engine


@pytest.fixture
def profile_directory(tmp_path, isolated_home):
    """The path of the test's profile, which does not exist yet."""
    return tmp_path / "profile"


@pytest.fixture
def start_engine(profile_directory):
    """A function that opens an engine, by default on the test's profile. Each is closed later."""
    engines = []

    def open_engine(directory=profile_directory, **options):
        engines.append(Engine(profile=directory, **options))
        return engines[-1]

    yield open_engine
    for engine in engines:
        engine.close()


@pytest.fixture
def run_ime(profile_directory, monkeypatch):
    """`run_cli`, with the test's profile as the default."""
    monkeypatch.setenv("IME_PROFILE", str(profile_directory))
    return run_cli


@pytest.fixture
def existing_profile(run_ime):
    """Create the test's profile, with one pin."""
    run_ime("words", "pin", "yx", "me@example.com")


@pytest.fixture
def import_words(run_ime, tmp_path):
    """A function that imports the lines of a word list into the test's profile."""

    def import_lines(*lines, name="list.txt"):
        (tmp_path / name).write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
        run_ime("words", "import", tmp_path / name)

    return import_lines
