"""The plug-ins for Vim and Neovim (vim/), Emacs (emacs/) and VS Code (vscode/), and each set-up."""

from ime.frontends.plugins.base import EditorSetup
from ime.frontends.plugins.emacs_setup import EmacsSetup
from ime.frontends.plugins.helix_setup import HelixSetup
from ime.frontends.plugins.vim_setup import NeovimSetup, VimSetup
from ime.frontends.plugins.vscode_setup import VsCodeSetup

# By the name that `ime editor` takes.
EDITOR_SETUPS: dict[str, EditorSetup] = {
    "vim": VimSetup(),
    "neovim": NeovimSetup(),
    "emacs": EmacsSetup(),
    "helix": HelixSetup(),
    "vscode": VsCodeSetup(),
}
