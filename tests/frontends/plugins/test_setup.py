"""`ime editor`: its set-ups load the plug-ins, override nothing, and can be removed."""

import json
import os
import shlex
import subprocess
import tomllib

import pytest
from support.cli import IME_COMMAND, run_cli
from support.editor_drivers import VIM_TOGGLE
from support.requirements import require_program
from support.terminal import Terminal, build_environment

from ime import ImeError
from ime.frontends.plugins import vim_setup

HELIX_PATH = ".config/helix/languages.toml"
HELIX_MARKDOWN = '[[language]]\nname = "markdown"\nlanguage-servers = ["harper-ls"]'
# {case: (the user's files, an expression that is true if the user's configuration is in force)}
VIM_CONFIGURATIONS = {
    "no vimrc": ({}, "exists('g:syntax_on') && &scrolloff == 5"),  # set by defaults.vim
    "~/.vim/vimrc": ({".vim/vimrc": "set tabstop=3\n"}, "&tabstop == 3"),
    "vim9script": ({".vimrc": "vim9script\nset tabstop=3\n"}, "&tabstop == 3"),
}


@pytest.fixture
def home(isolated_home, monkeypatch):
    """An empty home directory, with the default XDG directories."""
    for name in ("XDG_CONFIG_HOME", "XDG_DATA_HOME", "NVIM_APPNAME"):
        monkeypatch.delenv(name, raising=False)
    isolated_home.mkdir()
    return isolated_home


def write_files(home, files):
    for name, text in files.items():
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_bytes(text.encode())


def read_tree(home):
    return {path: path.is_file() and path.read_bytes() for path in home.rglob("*")}


def append_snippet_in_shell(home, editor, path):
    command = f"{shlex.join(IME_COMMAND)} editor {editor} >> ~/{path}"
    subprocess.run(["sh", "-c", command], env=build_environment(home), check=True)


def evaluate_in_vim(program, home, expression, **env):
    """Start Vim or Neovim as a user would, and return the value of `expression` after start-up."""
    report = f"call writefile([json_encode([v:errmsg, {expression}])], 'result.json')"
    command = [require_program(program), "-i", "NONE", "-c", report, "-c", "qall!"]
    with Terminal(command, home, env=env) as editor:
        assert editor.wait_for_exit() == 0
    error_message, value = json.loads((home / "result.json").read_text())
    assert error_message == ""
    return value


def evaluate_in_emacs(home, expression):
    """Start Emacs as a user would, and return the printed value of `expression` after start-up."""
    report = f'(progn (write-region (format "%s" {expression}) nil "~/result") (kill-emacs))'
    command = [require_program("emacs"), "-nw", "--no-site-file", "--eval", report]
    with Terminal(command, home, env={"TERM": "screen-256color"}) as editor:
        assert editor.wait_for_exit() == 0
    return (home / "result").read_text()


def test_server_command_ignores_ime_py_in_working_directory(home):
    server = tomllib.loads(run_cli("editor", "helix"))["language-server"]["ime"]
    command = [server["command"], *server["args"]]
    (home / "ime.py").write_text("raise SystemExit(3)")
    usage = subprocess.check_output([*command, "--help"], cwd=home, env=build_environment(home))
    assert b"language server" in usage


@pytest.mark.parametrize("method", ["install", "append"])
@pytest.mark.parametrize("case", VIM_CONFIGURATIONS)
def test_vim_setup_keeps_user_configuration(home, case, method):
    files, is_configured = VIM_CONFIGURATIONS[case]
    write_files(home, files)
    if method == "install":
        run_cli("editor", "vim", "--install")
    else:
        append_snippet_in_shell(home, "vim", ".vimrc")
    expression = f"{is_configured}, exists(':ImeConvert') == 2, g:ime_command[1] ==# '-P'"
    assert evaluate_in_vim("vim", home, f"[{expression}]") == [1, 1, 1]


@pytest.mark.parametrize("method", ["install", "append"])
def test_neovim_setup_keeps_init_vim(home, method):
    write_files(home, {".config/nvim/init.vim": "set tabstop=3\n"})
    if method == "install":
        run_cli("editor", "neovim", "--install")
    else:
        append_snippet_in_shell(home, "neovim", ".config/nvim/init.lua")
    assert evaluate_in_vim("nvim", home, "[&tabstop, exists(':ImeConvert')]") == [3, 2]


@pytest.mark.parametrize(("editor", "program"), [("vim", "vim"), ("neovim", "nvim")])
def test_installed_package_converts_pinyin(home, editor, program):
    run_cli("editor", editor, "--install")
    with Terminal([require_program(program), "-i", "NONE", "page.txt"], home) as terminal:
        terminal.wait_for("page.txt")
        terminal.type_keys(":let g:ime_timeout = 60000\ri" + VIM_TOGGLE + "nihao", until="1 你好")


def test_vim_package_keeps_user_command_and_mapping(home):
    write_files(home, {".vimrc": "set nocp\nlet g:ime_command = ['mine']\ninoremap <C-^> mine\n"})
    run_cli("editor", "vim", "--install")
    values = evaluate_in_vim("vim", home, "[g:ime_command, maparg('<C-^>', 'i')]")
    assert values == [["mine"], "mine"]


@pytest.mark.parametrize(("vimrc", "expected"), [("", "utf-8"), ("set encoding=latin1", "latin1")])
def test_vim_plugin_sets_encoding_in_c_locale_unless_user_has(home, vimrc, expected):
    write_files(home, {".vimrc": vimrc})
    run_cli("editor", "vim", "--install")
    assert evaluate_in_vim("vim", home, "&encoding", LC_ALL="C") == expected


def test_vim_package_is_silent_when_ime_has_been_removed(home, monkeypatch):
    monkeypatch.setattr(vim_setup, "PLUGINS_DIRECTORY", home / "removed")
    run_cli("editor", "vim", "--install")
    assert evaluate_in_vim("vim", home, "exists(':ImeConvert')") == 0


def test_vim_package_follows_xdg_vimrc(home):
    write_files(home, {".config/vim/vimrc": ""})
    assert f"{home}/.config/vim/pack/" in run_cli("editor", "vim", "--install")


@pytest.mark.parametrize("init_file", [".emacs", ".emacs.d/init.el", ".config/emacs/init.el"])
def test_emacs_package_loads_beside_any_init_file(home, init_file):
    write_files(home, {init_file: '(set-language-environment "UTF-8") (setq-default tab-width 3)'})
    run_cli("editor", "emacs", "--install")
    expression = "(list tab-width default-input-method (cadr ime-command))"
    assert evaluate_in_emacs(home, expression) == "(3 ime -P)"


def test_emacs_snippet_appended_to_new_dot_emacs_keeps_init_el(home):
    write_files(home, {".emacs.d/init.el": "(setq-default tab-width 3)"})
    append_snippet_in_shell(home, "emacs", ".emacs")
    assert evaluate_in_emacs(home, "(list tab-width default-input-method)") == "(3 ime)"


def test_emacs_package_keeps_user_input_method(home):
    write_files(home, {".emacs": '(setq default-input-method "greek")'})
    run_cli("editor", "emacs", "--install")
    assert evaluate_in_emacs(home, "(list default-input-method (featurep 'ime))") == "(greek t)"


@pytest.mark.parametrize(
    ("user_text", "name"),
    [(HELIX_MARKDOWN, "markdown"), ('[[language]]\nname = "notes"\nfile-types = ["txt"]', "notes")],
)
def test_helix_install_reports_user_language_instead_of_overriding_it(home, user_text, name):
    write_files(home, {HELIX_PATH: user_text})
    assert f'your own entry for "{name}"' in run_cli("editor", "helix", "--install")
    user_entry, *added = tomllib.loads((home / HELIX_PATH).read_text())["language"]
    assert [user_entry] == tomllib.loads(user_text)["language"]
    assert len(added) == 2


def test_helix_uses_installed_and_user_servers(home):
    require_program("hx")
    write_files(home, {HELIX_PATH: HELIX_MARKDOWN})
    run_cli("editor", "helix", "--install")
    for language, server in ("markdown", b"harper-ls"), ("text", b" ime: "):
        command = ["hx", "--health", language]
        assert server in subprocess.check_output(command, env=build_environment(home))


@pytest.mark.parametrize("user_text", ["[broken", "language = []", "language = 1"])
def test_helix_install_leaves_file_unchanged_when_block_cannot_be_added(home, user_text):
    write_files(home, {HELIX_PATH: user_text})
    with pytest.raises(ImeError, match=r"languages\.toml"):
        run_cli("editor", "helix", "--install")
    assert (home / HELIX_PATH).read_text() == user_text


@pytest.mark.parametrize("editor", ["vim", "neovim", "emacs", "helix"])
@pytest.mark.parametrize(
    "files", [{}, {".vim/vimrc": "", ".emacs.d/init.el": "", HELIX_PATH: HELIX_MARKDOWN}]
)
def test_uninstall_reverses_repeated_install(home, editor, files):
    write_files(home, files)
    original_tree = read_tree(home)
    run_cli("editor", editor, "--install")
    installed_tree = read_tree(home)
    run_cli("editor", editor, "--install")
    assert read_tree(home) == installed_tree != original_tree
    run_cli("editor", editor, "--uninstall")
    assert read_tree(home) == original_tree


def test_helix_snippet_appended_twice_is_valid_and_can_be_uninstalled(home):
    write_files(home, {HELIX_PATH: HELIX_MARKDOWN})
    for _ in range(2):
        append_snippet_in_shell(home, "helix", HELIX_PATH)
    assert len(tomllib.loads((home / HELIX_PATH).read_text())["language"]) == 3
    run_cli("editor", "helix", "--uninstall")
    assert (home / HELIX_PATH).read_text() == HELIX_MARKDOWN


def test_old_empty_vimrc_is_appended_to_and_not_removed(home):
    (home / ".vimrc").touch()
    os.utime(home / ".vimrc", (0, 0))
    append_snippet_in_shell(home, "vim", ".vimrc")
    assert (home / ".vimrc").read_text() == run_cli("editor", "vim")


def test_file_that_user_wrote_in_package_is_never_changed(home):
    write_files(home, {".vim/pack/ime/start/ime/plugin/ime_loader.vim": "mine"})
    original_tree = read_tree(home)
    with pytest.raises(ImeError, match="was not written by"):
        run_cli("editor", "vim", "--install")
    assert run_cli("editor", "vim", "--uninstall") == "Nothing was installed\n"
    assert read_tree(home) == original_tree
