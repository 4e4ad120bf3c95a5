"""Extracts the examples and links of a manual page. tests/manual/README.md has the conventions."""

import re
from pathlib import Path
from typing import NamedTuple

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
PAGES = sorted([*ROOT.glob("README*.md"), *ROOT.glob("docs/**/*.md")])
_DIRECTIVE_PATTERN = re.compile(r"<!--\s*(not run|run the table|run|save as)\b:?(.*?)-->", re.S)
_COMMAND_PATTERN = re.compile(
    r"\s*(ime|python|pip|pytest|make|git|echo|cat|cp|eval|\[|[A-Z_]+=\S+)( |$)"
)
_SHELL_LANGUAGES = ("", "sh", "bash", "console")


class ManualExample(NamedTuple):
    language: str  # `sh` for one command, `option`, `protocol`, `file`, or that of a fenced block
    text: str
    is_runnable: bool = True
    path: str = ""  # where to save an example whose language is `file`


def _parse_page(page):
    return MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))


def extract_examples(page):
    """Yield the examples of the Markdown file `page`, in order."""
    directives = {}  # from the HTML comments before the next block or table
    for token in _parse_page(page):
        if token.type == "html_block":
            for name, value in _DIRECTIVE_PATTERN.findall(token.content):
                if name == "run":
                    yield ManualExample("sh", value.strip())
                else:
                    directives[name] = value.strip()
        elif token.type in ("fence", "code_block"):
            yield from _parse_code_block(token.info, token.content, directives)
            directives = {}
        elif token.type == "table_close":
            directives = {}
        for span in token.children or ():
            if span.type == "code_inline" and span.content.startswith(("ime ", "python ")):
                yield ManualExample("sh", span.content, is_runnable="run the table" in directives)
            elif span.type == "code_inline" and re.match(r"--\w", span.content):
                yield ManualExample("option", span.content.split()[0], is_runnable=False)


def _parse_code_block(language, text, directives):
    is_runnable = "not run" not in directives
    if "save as" in directives:
        yield ManualExample("file", text, path=directives["save as"])
    elif text.startswith("→"):
        yield ManualExample("protocol", text, is_runnable)
    elif language in _SHELL_LANGUAGES:
        lines = text.replace("\\\n", "").splitlines()
        prompted_lines = [line[2:] for line in lines if line.startswith("$ ")]
        for line in prompted_lines or lines:
            # A block with no language may also be a diagram or a command's output.
            if line.strip() and (language or prompted_lines or _COMMAND_PATTERN.match(line)):
                yield ManualExample("sh", line.strip(), is_runnable)
    else:
        yield ManualExample(language, text, is_runnable)


def extract_links(page):
    """Yield the target of each link and image of `page`."""
    for token in _parse_page(page):
        for span in token.children or ():
            if span.type in ("link_open", "image"):
                yield span.attrs.get("href") or span.attrs["src"]


def extract_anchors(page):
    """Return the URL fragments that GitHub gives to the headings of `page`."""
    tokens = _parse_page(page)
    headings = [
        tokens[i + 1].content for i, each in enumerate(tokens) if each.type == "heading_open"
    ]
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}
