"""Decides from the text before the cursor which keys are markup or code, and stay ASCII.

`dialects` describes each file type as patterns, `blocks` tracks constructs that span lines, and
`inline` analyses the line at the cursor. To support a file type, add a `Dialect`.
"""
