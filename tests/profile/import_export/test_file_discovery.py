"""Which files `ime learn` reads. Git itself is the oracle for the ignore rules."""

import subprocess
from pathlib import Path

import pytest
from support.requirements import require_program

from ime.profile.import_export.file_discovery import SkippedPaths, find_text_files

FILES = "a.md b.txt build/a.md build/keep.md docs/a.md docs/b.txt docs/build/a.md docs/草稿/a.md"
IGNORE_FILES = [
    {".gitignore": "*.txt"},
    {".gitignore": "/a.md\nbuild/"},
    {".gitignore": "build/*\n!build/keep.md"},
    {".gitignore": "build/\n!build/keep.md"},
    {".gitignore": "*\n!*/\n!*.md"},
    {".gitignore": "docs/**/a.md"},
    {".gitignore": "docs/**\n!docs/a.md"},
    {".gitignore": "build/\n!docs/"},
    {".gitignore": "\ufeff草稿\r\n# b.txt\r\n"},
    {".gitignore": "*.txt", "docs/.gitignore": "!b.txt\n/a.md"},
    {".git/info/exclude": "a.md", ".gitignore": "!docs/a.md"},
    {"../home/git/ignore": "*.txt"},
]


def write_files(contents):
    for name, text in contents.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text, encoding="utf-8")


def find_names(path):
    return sorted(map(str, find_text_files(Path(path), SkippedPaths())))


@pytest.mark.parametrize("root", [".", "docs"])
@pytest.mark.parametrize("ignore_files", IGNORE_FILES)
def test_found_files_equal_those_git_does_not_ignore(monkeypatch, ignore_files, root):
    require_program("git")
    subprocess.check_call(["git", "init", "--quiet", "repository"])
    monkeypatch.chdir("repository")
    write_files(dict.fromkeys(FILES.split(), "") | ignore_files)
    command = ["git", "ls-files", "-z", "--others", "--exclude-standard", root]
    untracked = subprocess.check_output(command, encoding="utf-8").split("\0")
    assert find_names(root) == sorted(set(untracked) & set(FILES.split()))


def test_gitignore_applies_outside_repository():
    write_files({"notes/.gitignore": "a.md", "notes/a.md": "", "notes/b.md": ""})
    assert find_names("notes") == ["notes/b.md"]


@pytest.mark.parametrize("path", ["notes", "notes/a.md"])
def test_named_path_is_read_even_when_ignored(path):
    write_files({".git/HEAD": "", ".gitignore": "*", "notes/a.md": ""})
    assert find_names(path) == ["notes/a.md"]


def test_outer_rules_do_not_apply_in_nested_repository():
    write_files({".gitignore": "a.md", "inner/.git/HEAD": "", "inner/a.md": ""})
    assert find_names(".") == ["inner/a.md"]


def test_hidden_linked_dependency_and_data_files_are_left_out():
    write_files(dict.fromkeys(["a.md", ".b.md", ".c/a.md", "node_modules/a.md", "a.log"], ""))
    Path("link.md").symlink_to("a.md")
    assert find_names(".") == ["a.md"]
