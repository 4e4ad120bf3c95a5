import hashlib
import io
import json
import subprocess
import tarfile

import pytest
from support.cli import run_cli
from support.requirements import require_program

from ime.errors import ImeError
from ime.files.bundled import get_bundled_path
from ime.recipe.download.extractors import extract_documents
from ime.recipe.manifest import TextSource, read_manifest


def extract(content, **settings):
    source = TextSource(name="a", url="", commit="", licence="", paths=[], weight=1, **settings)
    return list(extract_documents(source, content.encode(source.encoding)))


def create_repository(directory, files):
    """Commit `files` (text by path) to a new repository, and return the commit's hash."""
    for name, text in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_text(text, encoding="utf-8")
    identity = ["-c", "user.name=a", "-c", "user.email=a@example.com"]
    git = [require_program("git"), "-C", directory, *identity]
    for arguments in (["init", "-q"], ["add", "."], ["commit", "-qm", "Add files"]):
        subprocess.run([*git, *arguments], check=True)
    return subprocess.check_output([*git, "rev-parse", "HEAD"], text=True).strip()


def write_manifest(directory, table, **entry):
    lines = [f"{key} = {json.dumps(value)}" for key, value in {"licence": "MIT", **entry}.items()]
    (directory / "sources.toml").write_text("\n".join([f"[[{table}]]", *lines]), encoding="utf-8")


def fetch(directory, *options):
    run_cli("recipe", "fetch", directory / "inputs", "--recipe", directory, *options)


@pytest.fixture
def text_entry(tmp_path):
    repository = tmp_path / "owner" / "notes"
    files = {"docs/一.md": "今天下雨。", "docs/b.md": "明天晴。", "draft.md": "草稿"}
    commit = create_repository(repository, files)
    entry = {"name": "blog--notes", "url": repository.as_uri(), "commit": commit}
    return entry | {"paths": ["docs/*"], "format": "text", "weight": 1}


def test_text_extractor_keeps_only_lines_with_hanzi():
    assert extract("title\r\n你好\r\n\r\n再见", format="text") == ["你好\n再见"]


def test_json_extractor_takes_selected_fields_at_any_depth():
    records = [{"id": "编号", "turns": [{"text": "你好"}, {"text": ["早", "晚"]}]}, {"text": "好"}]
    documents = extract(json.dumps(records), format="json", fields=["text"], document="record")
    assert documents == ["你好\n早\n晚", "好"]


def test_json_extractor_reads_json_lines():
    content = '{"text": "一"}\n{"text": "二"}\n'
    assert extract(content, format="json", fields=["text"], document="record") == ["一", "二"]


def test_csv_extractor_takes_named_columns_in_the_given_encoding():
    content = 'label,ask\n好评,"你好,世界"\n'
    assert extract(content, format="csv", fields=["ask"], encoding="gb18030") == ["你好,世界"]


def test_markup_is_removed_and_its_text_kept():
    content = "---\ntitle: 题\n---\n# 标题\n看[**文档**](a.md)![图](a.png)\n"
    content += "```\n注释\n```\n<p>段&amp;落</p>"
    assert extract(content, format="text", markup=True) == ["标题\n看文档\n段&落"]


def test_traditional_document_is_dropped_and_stray_character_is_converted():
    simplified = "今天的天气很好，我们一起去公园里面散步，然后回家吃"
    content = f"這個軟體很難用\n{simplified}飯"
    assert extract(content, format="text", document="record") == [f"{simplified}饭"]


def test_fetch_downloads_a_commit_and_extracts_matching_files(tmp_path, text_entry):
    write_manifest(tmp_path, "text", **text_entry)
    fetch(tmp_path)
    corpus = (tmp_path / "inputs/corpus/blog--notes.txt").read_text(encoding="utf-8")
    assert corpus == "明天晴。\n\n今天下雨。\n\n"


def test_fetch_uses_a_mirror_without_downloading(tmp_path, text_entry):
    missing_url = (tmp_path / "missing" / "owner" / "notes").as_uri()
    write_manifest(tmp_path, "text", **text_entry | {"url": missing_url})
    fetch(tmp_path, "--mirror", tmp_path / "{owner}" / "{name}")
    assert "下雨" in (tmp_path / "inputs/corpus/blog--notes.txt").read_text(encoding="utf-8")


def test_fetch_extracts_again_only_after_the_entry_changed(tmp_path, text_entry):
    corpus_path = tmp_path / "inputs/corpus/blog--notes.txt"
    write_manifest(tmp_path, "text", **text_entry)
    fetch(tmp_path)
    inode = corpus_path.stat().st_ino
    fetch(tmp_path)
    assert corpus_path.stat().st_ino == inode
    write_manifest(tmp_path, "text", **text_entry | {"paths": ["draft.md"]})
    fetch(tmp_path)
    assert corpus_path.read_text(encoding="utf-8") == "草稿\n\n"


def test_fetch_names_a_source_whose_paths_match_nothing(tmp_path, text_entry):
    write_manifest(tmp_path, "text", **text_entry | {"paths": ["*.rst"]})
    with pytest.raises(ImeError, match=r"blog--notes: no file .* matches"):
        fetch(tmp_path)


@pytest.fixture
def archive_entry(tmp_path):
    archive_path = tmp_path / "dictionary.tar.zst"
    with tarfile.open(archive_path, "w:zst") as archive:
        for name in ("a", "b"):
            member = tarfile.TarInfo(name)
            member.size = 2
            archive.addfile(member, io.BytesIO(f"{name}\n".encode()))
    digest = hashlib.sha256(archive_path.read_bytes()).hexdigest()
    return {"name": "x/y", "url": archive_path.as_uri(), "sha256": digest, "members": ["a", "b"]}


def test_fetch_concatenates_the_members_of_an_archive(tmp_path, archive_entry):
    write_manifest(tmp_path, "archive", **archive_entry)
    fetch(tmp_path)
    assert (tmp_path / "inputs/x/y").read_bytes() == b"a\nb\n"


def test_fetch_refuses_an_archive_with_another_checksum(tmp_path, archive_entry):
    write_manifest(tmp_path, "archive", **archive_entry | {"sha256": "0" * 64})
    with pytest.raises(ImeError, match="has SHA-256"):
        fetch(tmp_path)


def test_bundled_manifest_pins_every_source_under_a_unique_name():
    manifest = read_manifest(get_bundled_path("sources.toml").parent)
    sources = [*manifest.texts, *manifest.word_lists]
    assert len({source.name for source in sources}) == len(sources)
    assert {len(source.commit) for source in sources} == {40}
