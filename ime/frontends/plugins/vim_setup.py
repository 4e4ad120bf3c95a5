"""The set-up of Vim and Neovim: a package under pack/, which loads the plug-in in vim/."""

import os
from pathlib import Path
from typing import override

from ime.frontends.plugins.base import (
    GENERATED_MARKER,
    PLUGINS_DIRECTORY,
    PackageSetup,
    build_server_command,
    format_literal,
    get_xdg_config_home,
)

_PACKAGE_PATH = "pack/ime/start/ime"  # relative to a directory in 'packpath'


class VimSetup(PackageSetup):
    @override
    def format_snippet(self) -> str:
        """The lines are valid in legacy and Vim9 script, which have no comment syntax in common."""
        return f"""\
call setbufvar('%', '&runtimepath', &runtimepath .. ',' .. {_format_runtime_directory()})
call extend(g:, {{'ime_command': {format_literal(build_server_command("serve"))}}}, 'keep')
"""

    @override
    def list_shadowing_files(self) -> list[Path]:
        """Vim reads only the first vimrc that exists, and defaults.vim only if there is none."""
        return [Path.home() / ".vimrc", Path.home() / ".vim/vimrc"]

    @override
    def list_package_directories(self) -> list[Path]:
        """'packpath' has the XDG directory instead of ~/.vim if Vim reads its vimrc from there."""
        directories = [Path.home() / ".vim", get_xdg_config_home() / "vim"]
        has_home_vimrc = any(path.exists() for path in self.list_shadowing_files())
        if not has_home_vimrc and (directories[1] / "vimrc").exists():
            directories.reverse()
        return [directory / _PACKAGE_PATH for directory in directories]

    @override
    def format_package_files(self) -> dict[str, str]:
        """The file runs after the vimrc, and does nothing if ime has been removed."""
        plugin_path = format_literal(str(PLUGINS_DIRECTORY / "vim/plugin/ime.vim"))
        loader = f"""\
" {GENERATED_MARKER} with --install. Remove it with --uninstall.
if !filereadable({plugin_path})
  finish
endif
let &runtimepath .= ',' . {_format_runtime_directory()}
let g:ime_command = get(g:, 'ime_command', {format_literal(build_server_command("serve"))})
execute 'source' fnameescape({plugin_path})
"""
        return {"plugin/ime_loader.vim": loader}


class NeovimSetup(VimSetup):
    """Neovim loads the same package as Vim, from its data directory."""

    @override
    def format_snippet(self) -> str:
        command = ", ".join(map(format_literal, build_server_command("serve")))
        return f"""\
-- Pinyin input, for the end of ~/.config/nvim/init.lua (Neovim 0.7 or later). Ctrl-^ toggles it.
vim.o.runtimepath = vim.o.runtimepath .. "," .. {_format_runtime_directory()}
vim.g.ime_command = vim.g.ime_command or {{ {command} }}
vim.cmd("runtime plugin/ime.vim")
"""

    @override
    def list_shadowing_files(self) -> list[Path]:
        """If both files exist, Neovim reports a conflict and ignores init.vim."""
        directory = get_xdg_config_home() / _get_neovim_app_name()
        return [directory / "init.lua", directory / "init.vim"]

    @override
    def list_package_directories(self) -> list[Path]:
        data_home = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share")
        return [data_home / _get_neovim_app_name() / "site" / _PACKAGE_PATH]


def _get_neovim_app_name() -> str:
    return os.environ.get("NVIM_APPNAME") or "nvim"


def _format_runtime_directory() -> str:
    """Return the plug-in's directory as a string literal, with commas escaped for 'runtimepath'."""
    return format_literal(str(PLUGINS_DIRECTORY / "vim").replace(",", r"\,"))
