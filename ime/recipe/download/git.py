"""Reads the files of one commit, from a local mirror or from a cached shallow clone."""

import subprocess
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from ime.errors import ImeError
from ime.recipe.manifest import GitSource


def get_repository(
    source: GitSource, cache_directory: Path, mirror_templates: Sequence[str]
) -> Path:
    """Return a repository that has `source.commit`, and download the commit if none has.

    Each of `mirror_templates` is a path in which `{owner}` and `{name}` stand for the last two
    parts of `source.url`.
    """
    owner, name = source.url.rstrip("/").split("/")[-2:]
    cached = cache_directory / f"{owner}--{name}.git"
    mirrors = [
        Path(template.replace("{owner}", owner).replace("{name}", name))
        for template in mirror_templates
    ]
    for repository in (*mirrors, cached):
        if _has_commit(repository, source.commit):
            return repository
    cached.mkdir(parents=True, exist_ok=True)
    _run_git(cached, "init", "--quiet", "--bare")
    _run_git(cached, "fetch", "--quiet", "--depth=1", "--", source.url, source.commit)
    return cached


def list_files(repository: Path, source: GitSource) -> list[str]:
    """Return the paths in `source.commit` that the source's patterns select, in git's order."""
    listing = _run_git(repository, "ls-tree", "-r", "-z", "--name-only", source.commit)
    paths = [
        path
        for path in listing.decode().split("\0")
        if any(fnmatchcase(path, pattern) for pattern in source.paths)
        and not any(fnmatchcase(path, pattern) for pattern in source.excluded_paths)
    ]
    if not paths:
        raise ImeError(f"{source.name}: no file of {source.url} matches paths = {source.paths}")
    return paths


def read_files(repository: Path, commit: str, paths: Sequence[str]) -> Iterator[bytes]:
    """Yield the content of each of `paths` at `commit`, through one `git cat-file` process."""
    command = ["git", "-C", str(repository), "cat-file", "--batch"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdin and process.stdout
        for path in paths:
            process.stdin.write(f"{commit}:{path}\n".encode())
            process.stdin.flush()
            size = process.stdout.readline().rpartition(b" ")[2].strip()
            if not size.isdigit():
                raise ImeError(f"{repository} lacks the content of {path} at commit {commit}")
            yield process.stdout.read(int(size) + 1)[:-1]


def _has_commit(repository: Path, commit: str) -> bool:
    try:
        _run_git(repository, "cat-file", "-e", commit)
    except ImeError:
        return False
    return True


def _run_git(repository: Path, *arguments: str) -> bytes:
    try:
        result = subprocess.run(["git", "-C", str(repository), *arguments], capture_output=True)
    except FileNotFoundError:
        raise ImeError("the program git is needed to fetch sources, and was not found") from None
    if result.returncode:
        reason = result.stderr.decode(errors="replace").strip().partition("\n")[0]
        raise ImeError(f"`git {' '.join(arguments)}` failed in {repository}: {reason}")
    return result.stdout
