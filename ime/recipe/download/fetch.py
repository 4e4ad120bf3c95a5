"""Fills the inputs directory of the recipe: `corpus/`, `word-lists/` and the archives' members."""

import hashlib
import tarfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from operator import methodcaller
from pathlib import Path
from urllib.request import urlopen

from ime.errors import ImeError
from ime.files.atomic import write_atomically
from ime.recipe.download.extractors import extract_documents
from ime.recipe.download.git import get_repository, list_files, read_files
from ime.recipe.manifest import ArchiveSource, GitSource, Manifest, TextSource

_TIMEOUT_SECONDS = 60


class SourceFetcher:
    """Downloads into `inputs_directory/cache`, and extracts each source once.

    A stamp file in the cache records the manifest entry that a source was extracted with, so an
    interrupted run resumes, and an edited entry is extracted again.
    """

    def __init__(
        self,
        inputs_directory: Path,
        mirror_templates: Sequence[str],
        report_progress: Callable[[str], None],
    ) -> None:
        self._inputs_directory = inputs_directory
        self._cache_directory = inputs_directory / "cache"
        self._mirror_templates = mirror_templates
        self._report_progress = report_progress

    def fetch_all(self, manifest: Manifest) -> None:
        sources: list[ArchiveSource | GitSource] = [*manifest.archives, *manifest.word_lists]
        sources += manifest.texts
        for number, source in enumerate(sources, 1):
            stamp_path = self._cache_directory / f"{source.name.replace('/', '--')}.stamp"
            stamp = repr({**vars(source), "weight": None, "licence": None})
            if stamp_path.exists() and stamp_path.read_text(encoding="utf-8") == stamp:
                continue
            self._report_progress(f"Source {number} of {len(sources)}: {source.name}")
            if isinstance(source, ArchiveSource):
                self._fetch_archive(source)
            elif isinstance(source, TextSource):
                self._fetch_text(source)
            else:
                self._fetch_word_list(source)
            _write_file(stamp_path, [stamp.encode()])

    def _fetch_text(self, source: TextSource) -> None:
        documents = (
            f"{document}\n\n".encode(errors="ignore")
            for content in self._read_git_files(source, source.file_stride)
            for document in extract_documents(source, content)
        )
        _write_file(self._inputs_directory / "corpus" / f"{source.name}.txt", documents)

    def _fetch_word_list(self, source: GitSource) -> None:
        contents = (content + b"\n" for content in self._read_git_files(source))
        _write_file(self._inputs_directory / "word-lists" / f"{source.name}.txt", contents)

    def _fetch_archive(self, source: ArchiveSource) -> None:
        archive_path = self._cache_directory / source.url.rpartition("/")[2]
        if not archive_path.exists():
            try:
                with urlopen(source.url, timeout=_TIMEOUT_SECONDS) as response:
                    _write_file(archive_path, [response.read()])
            except OSError as error:
                raise ImeError(f"cannot download {source.url}: {error}") from None
        digest = hashlib.sha256(archive_path.read_bytes()).hexdigest()
        if digest != source.sha256:
            raise ImeError(f"{archive_path} has SHA-256 {digest}, expected {source.sha256}")
        with tarfile.open(archive_path) as archive:
            members = filter(None, map(archive.extractfile, source.members))
            _write_file(self._inputs_directory / source.name, map(methodcaller("read"), members))

    def _read_git_files(self, source: GitSource, stride: int = 1) -> Iterator[bytes]:
        repository = get_repository(source, self._cache_directory, self._mirror_templates)
        paths = list_files(repository, source)[::stride]
        return read_files(repository, source.commit, paths)


def _write_file(path: Path, chunks: Iterable[bytes]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with write_atomically(path) as stream:
        stream.writelines(chunks)
