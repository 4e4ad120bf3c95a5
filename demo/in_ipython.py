"""Starts IPython with Chinese input, as `%load_ext ime` does. Ctrl+Space switches to Chinese."""

from IPython import start_ipython

start_ipython(["--ext", "ime"])
