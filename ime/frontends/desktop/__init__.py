"""The input method of the Linux desktop.

`service` holds all behaviour, and runs in `ime serve --desktop`. The IBus engine (`ibus`) and the
fcitx5 addon (`fcitx5`) forward their framework's events to that process and draw its responses.
"""
