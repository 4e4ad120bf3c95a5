"""Documents that the tests of several front ends type into."""

CODE_LINE = "def main(x):"


def build_open_fence(line_count):
    """Return Markdown that ends on an empty line of a code block of `line_count` other lines."""
    code = "".join(f"value_{number} = compute({number})\n" for number in range(line_count))
    return f"# 标题\n\n```sh\nls\n```\n\n正文\n\n```python\n{code}\n"
