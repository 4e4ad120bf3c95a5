"""The set-up of Emacs: a package under elpa/, which loads the input method in emacs/."""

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


class EmacsSetup(PackageSetup):
    @override
    def format_snippet(self) -> str:
        return f"""\
;; Pinyin input, for the end of your init file (Emacs 28 or later). C-\\ toggles it.
(load {_format_library_path()} nil t)
(setq ime-command {_format_command()})
(ime-set-default-input-method)
"""

    @override
    def list_shadowing_files(self) -> list[Path]:
        """Emacs reads only the first init file that exists."""
        return [Path.home() / name for name in (".emacs.el", ".emacs", ".emacs.d/init.el")]

    @override
    def list_package_directories(self) -> list[Path]:
        """Choose `user-emacs-directory` as Emacs does: a new ~/.emacs.d would hide the XDG one."""
        directories = [Path.home() / ".emacs.d", get_xdg_config_home() / "emacs"]
        uses_home = directories[0].exists() or (Path.home() / ".emacs").exists()
        if not uses_home and directories[1].exists():
            directories.reverse()
        return [directory / "elpa/ime-loader-1" for directory in directories]

    @override
    def format_package_files(self) -> dict[str, str]:
        """Emacs evaluates the autoloads file before the init file, whose settings therefore win."""
        header = f";; {GENERATED_MARKER} with --install.  -*- lexical-binding: t -*-\n"
        description = '(define-package "ime-loader" "1" "Loads the ime pinyin input method")\n'
        autoloads = f"""\
(when (load {_format_library_path()} t t)
  (setq ime-command {_format_command()})
  (add-hook 'after-init-hook #'ime-set-default-input-method))
"""
        return {
            "ime-loader-pkg.el": header + description,
            "ime-loader-autoloads.el": header + autoloads,
        }


def _format_library_path() -> str:
    return format_literal(str(PLUGINS_DIRECTORY / "emacs/ime.el"))


def _format_command() -> str:
    return f"'({' '.join(map(format_literal, build_server_command('serve')))})"
