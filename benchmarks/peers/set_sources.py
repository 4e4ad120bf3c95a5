"""Reads the public texts of the evaluation sets, each at a fixed commit."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree
from zipfile import ZipFile

from markdown_it import MarkdownIt

from ime.recipe.download.git import get_repository, list_files, read_files
from ime.recipe.manifest import GitSource

HANZI = "\u4e00-\u9fff"  # for a character class
_UNSTATED = "not stated"


def _make_source(
    repository: str, commit: str, licence: str, *paths: str, excluded_paths: Sequence[str] = ()
) -> GitSource:
    url = f"https://github.com/{repository}"
    return GitSource(
        name=repository,
        url=url,
        commit=commit,
        licence=licence,
        paths=list(paths),
        excluded_paths=list(excluded_paths),
    )


SPEECH = _make_source(
    "PlayVoice/vits_chinese",
    "c5ab514ede52ea1b8b6f0b32eb6b039c53937a22",
    "MIT; the transcripts are Data Baker's",
    "data/000001-010000.txt",
)
NEWS = _make_source(
    "xalanq/pinyin-ime",
    "60057207a33ea3de4a7a0d38265fc3762fff6de3",
    "MIT",
    "dev/answer.txt",
    "dev/input.txt",
)
MESSAGES = _make_source(
    "kite1988/nus-sms-corpus",
    "bf0a365170d324e61e4025edf363d400f1edd1a6",
    _UNSTATED,
    "smsCorpus_zh_xml_2015.03.09.zip",
)
POSTS = _make_source(
    "hltcoe/golden-horse",
    "7a73c08e45ed94312af4ef2d97cc35a47d029e99",
    "CC-BY-SA-3.0 for the annotations",
    "data/weiboNER.conll.*",
)
NOVEL = _make_source(
    "zhy1378/RiseOfGodsNation",
    "77918227435e59bfa5cdfb840ed1cc0311154397",
    _UNSTATED,
    "A/300/01/*.md",
)
TECHNICAL = (
    _make_source(
        "PKUFlyingPig/cs-self-learning",
        "ea99fb127d15cceb553002a81fe3b8a4f38d0b30",
        "MIT",
        "docs/*.md",
        excluded_paths=["*.en.md"],
    ),
    _make_source(
        "ascoders/weekly", "9357b24e8b5dc367e67da0bafcd5cb040821bb10", _UNSTATED, "*/*.md"
    ),
)


class SourceParagraph(NamedTuple):
    text: str
    syllables: Sequence[str] = ()  # one for each hanzi of `text`, if the source gives readings


@dataclass(frozen=True)
class SourceReader:
    cache_directory: Path
    mirror_templates: Sequence[str]  # paths of local clones, with {owner} and {name}

    def read_speech(self) -> Iterator[SourceParagraph]:
        """The file alternates a numbered sentence, with prosody marks, and its toned syllables."""
        (data,) = self._read_files(SPEECH)
        lines = data.decode("utf-8-sig").splitlines()
        for sentence, reading in zip(lines[::2], lines[1::2], strict=True):
            text = re.sub(r"#\d", "", sentence.split("\t")[1])
            yield SourceParagraph(text, re.sub(r"\d", "", reading).split())

    def read_news(self) -> Iterator[SourceParagraph]:
        sentences, readings = (data.decode().splitlines() for data in self._read_files(NEWS))
        for text, reading in zip(sentences, readings, strict=True):
            yield SourceParagraph(text, reading.split())

    def read_messages(self) -> tuple[list[SourceParagraph], list[SourceParagraph]]:
        """Return the messages of the sender who wrote most of them, and those of all the others."""
        (data,) = self._read_files(MESSAGES)
        with ZipFile(BytesIO(data)) as archive:
            root = ElementTree.fromstring(archive.read(archive.namelist()[0]))
        senders = [message.findtext("source/userProfile/userID") for message in root]
        ((author, _),) = Counter(senders).most_common(1)
        author_messages, other_messages = [], []
        for sender, message in zip(senders, root, strict=True):
            messages = author_messages if sender == author else other_messages
            messages.append(SourceParagraph(message.findtext("text") or ""))
        return author_messages, other_messages

    def read_posts(self) -> Iterator[SourceParagraph]:
        """The files have one character and its tag per line, and a blank line after each post."""
        for data in self._read_files(POSTS):
            text = data.decode(errors="replace")  # emoji are stored as lone surrogates
            for post in re.split(r"\n\s*\n", text.replace("\ufffd", "")):
                yield SourceParagraph("".join(line.split("\t")[0] for line in post.splitlines()))

    def read_markdown(self, *sources: GitSource) -> Iterator[SourceParagraph]:
        """Yield paragraphs without their markup. Headings and code blocks are left out."""
        parser = MarkdownIt()
        for data in (data for source in sources for data in self._read_files(source)):
            tokens = parser.parse(data.decode("utf-8-sig"))
            for index, token in enumerate(tokens):
                if token.type == "paragraph_open":
                    text = "".join(
                        "\n" if span.type.endswith("break") else span.content
                        for span in tokens[index + 1].children
                        if span.type in ("text", "code_inline", "softbreak", "hardbreak")
                    )
                    yield from map(SourceParagraph, text.split("\n"))

    def _read_files(self, source: GitSource) -> list[bytes]:
        repository = get_repository(source, self.cache_directory, self.mirror_templates)
        return list(read_files(repository, source.commit, list_files(repository, source)))
