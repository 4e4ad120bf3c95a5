"""Front ends: each passes a host's keys to a `Session` and displays the `View` that it returns."""
