"""The syntax of each supported file type, as regular expressions.

Patterns are strings, so that only those of the file types in use are ever compiled.
"""

import re
from typing import NamedTuple

CURSOR = "\0"  # stands for the cursor at the end of the line in `Dialect.literal_spans`


class Dialect(NamedTuple):
    """The markup of one file type. An empty pattern matches nothing.

    Attributes:
        block_start: a line that opens a literal block. The name of the group that matches selects
            how the block ends: see `blocks._create_block`.
        literal_spans: spans of a line that are not converted, such as code. A span is still open
            if its match includes `CURSOR`.
        ascii_marks: matches at the end of the line followed by a key, if that key stays ASCII.
        pending_marks: the same, if both forms of the key are offered and the next key decides.
        composing_marks: keys that end a composition as marks, instead of applying their actions.
    """

    block_start: str = ""
    literal_spans: str = ""
    ascii_marks: str = ""
    pending_marks: str = ""
    composing_marks: str = ""


def _join(*patterns: str) -> str:
    return "|".join(patterns)


# Indentation, block quote marks and list markers.
_LINE_PREFIX = r"^(?:[ \t>]|[-*+] |\d{1,9}[.)] )*"
_FENCE = _LINE_PREFIX + r"(?:(?P<fence>`{3,})[^`\n]*|(?P<tilde_fence>~{3,})[^~\n]*)$"
_MARKDOWN_BLOCKS = _join(
    _FENCE, r"^[ \t>]*(?P<math>\$\$)(?!.*\$\$).*$", r"\A(?P<front_matter>---|\+\+\+)[ \t\r]*$"
)

_CODE_SPAN = r"(?<!`)(?P<backticks>`+)(?!`).*?(?:(?<!`)(?P=backticks)(?!`)|\0)"
_LINK_TARGET = r"\]\((?:[^()\0]|\([^()\0]*\)?)*[)\0]"
# A price ($5) or a variable that a space follows ($HOME) opens no formula.
_MATH = r"(?<![\\$])\$\$?(?![ $]|\d[\d.,]*[^!-~]|[A-Z_]{2,}[ /])[^$]*(?:\$\$?|\0)"
_BASIC_MARKDOWN_SPANS = _join(
    _CODE_SPAN,
    _LINK_TARGET,
    _MATH,
    r"^ *\[[^^\]]+\]:.*",
    _LINE_PREFIX + r"(?:~~~[^~]*|\[![A-Z]*\0)",
)

# No Chinese mark follows a space, except an opening one at the start of a line's text.
_COMMON_MARKS = _join(
    r"[ \t][^\"'<({]",
    r"[^-*+.#>|\s][ \t]+[\"<({]",
    _LINE_PREFIX + r"[-*+#>|`~=!_:$\\]",
    _LINE_PREFIX + r"(?:\d{1,3}\)|:+.|_+_)",
    r"[\]!][\[(]",
    r"^\s*\[[^\]]+\]:",
    r"\[[!^\[]",
    r"\\.",
    r"^[-|: ]*\|[-|: ]*:",  # the alignment row of a table
    r"^(?:[^~]*~~[^~]+~~)*[^~]*~~[^~]+~~?",
    r"(?<!\w)_+[^_\s](?:[^_]*[^_\s])?_",
    r"(?<!\w)_+_|(?<!\w)__[^_]+__",
    r"^[ -~]*[A-Za-z] [A-Za-z]+ [A-Za-z][ -~]*",  # an English sentence
)

# Plain text, and text of no known type. Programmers write the basics of Markdown in both.
UNKNOWN = Dialect(_MARKDOWN_BLOCKS, _BASIC_MARKDOWN_SPANS, _COMMON_MARKS, pending_marks=r"^\[")
SOURCE_CODE = Dialect(
    literal_spans=_join(_CODE_SPAN, r"\$?\{[^}]*[}\0]", r"\$\w*\0"),
    ascii_marks=_join(_COMMON_MARKS, r"[${]", r"^\["),
    composing_marks="`",
)
MARKDOWN = Dialect(
    _MARKDOWN_BLOCKS,
    _join(
        _BASIC_MARKDOWN_SPANS,
        r"(?<!\S):[a-z0-9_+-]*[:\0]",  # an emoji's short code
        r"<(?![\s\d=]|!--|-)[^>]*[>\0]",  # an HTML tag or an autolink
        r"\]\[[^\]]*[\]\0]",
        r"\{[#%{][^}]*[}\0]",  # a heading's identifier or a template's tag
        r"^ *:::+ ?\w*\0",
    ),
    _join(_COMMON_MARKS, r"[$~*`|]", r"<[A-Za-z][^>]*>.*<", r"[<：，。；（*]!", r"\{\{", r"^\{"),
    pending_marks=_join(r"(?<![\]!\[])(?<![-*+] )\[", r"(?<![^ -~])<", r"(?<=[^\W\d])(?<![ -~])!"),
    composing_marks="[`",
)
RESTRUCTURED_TEXT = Dialect(
    r"^(?P<indent> *)(?:\.\. (?:code|code-block|sourcecode|math|raw)::.*|(?!\.\. )\S.*::|::) *$",
    _join(
        r"``.*?(?:``|\0)",
        r":(?:math|code|func|class|meth|mod|attr|file|samp|command):`[^`]*[`\0]",
        r"<[^>]*[>\0]",
        r"^ *\.\. (?:[\w-]*\0|(?:_|image::|figure::|code|sourcecode|(?:literal)?include::).*)",
        r"(?<!\S):[\w:.-]*\0",
    ),
    _join(_COMMON_MARKS, r"[~*`|]", r"^ *\.\.?", r"^\^+", r"[`\]]__?", r"[ -~]:", r"^\["),
    pending_marks=r"(?<=[^\W\d])(?<![ -~]):",
    composing_marks="`",
)
ORG = Dialect(
    r"^[ \t]*#\+(?i:begin_(?P<org_block>src|example|export))\b.*$",
    _join(
        r"(?<![^\s(，。：；])(?P<marker>[~=])(?![\s>=]).*?(?:(?P=marker)|\0)",
        r"(?<=\[)\[[^\]]*[\]\0]",
        r"^\s*(?:#\+(?i:begin|end)_.*|#\+\w*\0|:.*)",
        _MATH,
    ),
    _join(_COMMON_MARKS, r"[\[~$*|]", r"^\s*#\+\w+:"),
    composing_marks="[",
)
LATEX = Dialect(
    r"^[^%\n]*?(?:(?P<display_math>\\\[)(?!.*\\\])|\\begin\{(?P<environment>(?:equation|align|gather"
    r"|multline|displaymath|eqnarray|verbatim|lstlisting|minted|tikzpicture)\*?)\}(?!.*\\end)).*$",
    _join(
        r"\\(?:begin|end|label|\w*ref|cite\w*|usepackage|documentclass|input|include\w*|url|texttt"
        r"|bibliography\w*)\*?(?:\[[^\]\0]*\]?)?(?:\{[^}\0]*[}\0]|\0)",
        r"\\\(.*?(?:\\\)|\0)",
        r"\\\[.*?(?:\\\]|\0)",
        r"\\\\",
        r"\\[A-Za-z]*\0",
        _MATH,
    ),
    _join(_COMMON_MARKS, r"[\\\[{}$^_~]"),
    pending_marks=r"(?<=[^ -~])\\",
    composing_marks="[",
)
COMMIT_TYPES = "build|chore|ci|docs|feat|fix|perf|refactor|revert|style|test"
COMMIT_MESSAGE = Dialect(
    _FENCE,
    _join(
        _CODE_SPAN,
        rf"^(?:{COMMIT_TYPES})(?:\([^)]*\)?)?!?\0",
        r"^(?:[A-Z][a-z]+(?:-[A-Za-z]+)*-[Bb]y|Refs|Fixes|Closes|Change-Id):.*",
    ),
    _join(_COMMON_MARKS, r"^\[", r"^[ -~]+[(:!]"),
    composing_marks="`",
)

# File types, language identifiers and extensions, after `find_dialect` has normalised them.
_NAMES_BY_DIALECT = {
    UNKNOWN: "fundamental unknown text txt plaintext plain mail",
    MARKDOWN: "markdown md mdx mkd gfm pandoc rmd quarto qmd vimwiki",
    RESTRUCTURED_TEXT: "rst rest restructuredtext",
    ORG: "org",
    LATEX: "latex tex plaintex plain-tex context",
    COMMIT_MESSAGE: "gitcommit git-commit hgcommit jjdescription commit_editmsg merge_msg scminput",
}
_DIALECT_BY_NAME = {
    name: dialect for dialect, names in _NAMES_BY_DIALECT.items() for name in names.split()
}


def find_dialect(syntax: str) -> Dialect:
    """Return the dialect for a Vim file type, an Emacs mode, a language identifier or a path.

    An empty `syntax` and a path with no extension are `UNKNOWN`. Any other that is not listed is
    `SOURCE_CODE`.
    """
    if not syntax:
        return UNKNOWN
    name = re.sub(r"(-ts)?-mode$", "", syntax.lower().rpartition("/")[2])
    if "/" in syntax and "." not in name:
        return _DIALECT_BY_NAME.get(name, UNKNOWN)
    # The last part is an extension, or the more specific type of Vim's markdown.pandoc.
    return _DIALECT_BY_NAME.get(name.rpartition(".")[2], SOURCE_CODE)
