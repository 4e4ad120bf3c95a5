import pytest

from ime import Engine, ImeError
from ime.files.model_file import write_model
from ime.files.output_guard import check_output_path, make_model_format, make_pattern_format

SVG_FORMAT = make_pattern_format("an SVG image", rb"<svg")


@pytest.fixture
def profile_directory(tmp_path):
    with Engine(profile=tmp_path / "profile") as engine:
        engine.learn(engine.convert("shijian")[2], missed=True, keys="shijian")
    return tmp_path / "profile"


@pytest.mark.parametrize("content", [None, b"", b"<svg/>"])
def test_new_empty_or_same_format_file_is_accepted(tmp_path, content):
    if content is not None:
        (tmp_path / "out").write_bytes(content)
    assert check_output_path(tmp_path / "out", SVG_FORMAT, [None, tmp_path / "absent"]) is None


def test_file_of_another_format_is_refused(tmp_path):
    (tmp_path / "out").write_text("a note")
    with pytest.raises(ImeError, match="exists and is not an SVG image"):
        check_output_path(tmp_path / "out", SVG_FORMAT)


def test_only_model_of_listed_kind_is_accepted(tmp_path):
    write_model(tmp_path / "out", "vectors", 1, {})
    check_output_path(tmp_path / "out", make_model_format("ngram", "vectors"))
    with pytest.raises(ImeError, match="is not a model of kind 'ngram'"):
        check_output_path(tmp_path / "out", make_model_format("ngram"))


def test_existing_file_is_refused_when_format_is_none(tmp_path):
    (tmp_path / "out").touch()
    with pytest.raises(ImeError, match="it exists"):
        check_output_path(tmp_path / "out", None)


@pytest.mark.parametrize("link_method", ["symlink_to", "hardlink_to"])
def test_link_to_input_is_refused(tmp_path, link_method):
    (tmp_path / "in").write_text("<svg/>")
    getattr(tmp_path / "out", link_method)(tmp_path / "in")
    with pytest.raises(ImeError, match="also an input"):
        check_output_path(tmp_path / "out", SVG_FORMAT, [tmp_path / "in"])


@pytest.mark.parametrize("name", ["profile.sqlite", "profile.sqlite-wal", "new.svg"])
def test_path_inside_profile_is_refused(profile_directory, name):
    with pytest.raises(ImeError, match="inside the profile"):
        check_output_path(profile_directory / name, SVG_FORMAT)


def test_symbolic_link_into_profile_is_refused(tmp_path, profile_directory):
    (tmp_path / "out").symlink_to(profile_directory / "new.svg")
    with pytest.raises(ImeError, match="inside the profile"):
        check_output_path(tmp_path / "out", SVG_FORMAT)


@pytest.mark.parametrize(
    ("name", "message"), [("absent/out", "does not exist"), (".", "not a regular file")]
)
def test_unwritable_path_is_refused(tmp_path, name, message):
    with pytest.raises(ImeError, match=message):
        check_output_path(tmp_path / name, SVG_FORMAT)
