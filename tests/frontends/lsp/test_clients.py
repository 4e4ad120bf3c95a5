"""The language server with real clients."""

import json
import subprocess

import pytest
from support.cli import IME_COMMAND
from support.editor_drivers import ESCAPE, get_saved_rank
from support.requirements import require_program
from support.terminal import Terminal, build_environment

from ime.frontends.plugins import EDITOR_SETUPS

NEOVIM_CLIENT = """
local id = vim.lsp.start_client({ cmd = vim.fn.json_decode(vim.env.COMMAND) })
vim.lsp.buf_attach_client(0, id)
local client = vim.lsp.get_client_by_id(id)
assert(vim.wait(60000, function() return client.initialized end))
vim.o.virtualedit = "onemore"
for line, choice in ipairs({ 3, 1, 1, 1 }) do
  vim.api.nvim_win_set_cursor(0, { line, #vim.fn.getline(line) })
  vim.api.nvim_put({ line == 1 and "shiji" or "nihao" }, "c", false, true)
  local params = vim.lsp.util.make_position_params(0, client.offset_encoding)
  local responses = vim.lsp.buf_request_sync(0, "textDocument/completion", params, 60000)
  local edit = responses[id].result.items[choice].textEdit
  vim.lsp.util.apply_text_edits({ edit }, vim.fn.bufnr(), client.offset_encoding)
end
vim.cmd("write")
vim.lsp.stop_client(id)
assert(vim.wait(60000, function() return not vim.lsp.get_client_by_id(id) end))
"""


def test_neovim_applies_and_learns_completions(tmp_path):
    page = tmp_path / "page.txt"
    page.write_text("\n汉字\n😀𠀀\n[\n", "utf-8")
    (tmp_path / "client.lua").write_text(NEOVIM_CLIENT)
    subprocess.run(
        [
            require_program("nvim"),
            "--headless",
            "-i",
            "NONE",
            page,
            "+luafile client.lua",
            "+qall!",
        ],
        cwd=tmp_path,
        env=build_environment(
            tmp_path, COMMAND=json.dumps([*IME_COMMAND, "lsp"]), IME_PROFILE=tmp_path / "profile"
        ),
        stdin=subprocess.DEVNULL,
        check=True,
    )
    word, *other_lines = page.read_text("utf-8").splitlines()
    assert other_lines == ["汉字你好", "😀𠀀你好", "[你好"]
    assert get_saved_rank(tmp_path, "shiji", word) < 2


def shows_short_list(helix):
    """Return whether a completion menu without a scroll bar is below the cursor."""
    cursor = helix.screen.cursor
    below = helix.screen.buffer[cursor.y + 1]
    return "▐" not in helix.text and any(below[cursor.x + x].data.strip() for x in range(3))


@pytest.mark.parametrize("name", ["page.txt", "page.md"])
def test_helix_applies_and_learns_completions(tmp_path, name):
    require_program("hx")
    directory = tmp_path / ".config" / "helix"
    directory.mkdir(parents=True)
    (directory / "languages.toml").write_text(EDITOR_SETUPS["helix"].format_snippet())
    (tmp_path / name).write_text("汉字\n😀𠀀\n[\n\n", "utf-8")
    command, log = ["hx", "-v", "--log", "log", name], tmp_path / "log"
    with Terminal(command, tmp_path, env={"IME_PROFILE": tmp_path / "profile"}) as helix:
        helix.wait_for(lambda: log.exists() and b"textDocument/didOpen" in log.read_bytes())

        def accept_item(keys, digit):
            """Type `keys` until the scroll bar shows, narrow the list by `digit`, and accept."""
            helix.type_keys("A" + keys, until="▐")
            helix.type_keys(
                digit, until=lambda: keys + digit in helix.text and shows_short_list(helix)
            )
            helix.type_keys("\t", until=lambda: keys not in helix.text)
            helix.type_keys("\r" + ESCAPE, until="NOR")
            helix.send("j")

        for _ in range(3):
            accept_item("nihao", "1")
        accept_item("shiji", "3")
        helix.send(":wq\r")
        assert helix.wait_for_exit() == 0
        *lines, word = (tmp_path / name).read_text("utf-8").splitlines()
        assert lines == ["汉字你好", "😀𠀀你好", "[你好"]
        helix.wait_for(lambda: get_saved_rank(tmp_path, "shiji", word) < 2)
