"""The fcitx5 addon: a client of `ime serve --desktop` in C++, and the set-up that compiles it."""
