"""The entry point of `python -m ime`."""

from ime.cli import main

main()
