-- Reads tree-sitter highlighting, which replaces syntax groups in the buffers that use it.

local M = {}

local function get_highlighter()
  local module = package.loaded["vim.treesitter.highlighter"]
  return module and module.active[vim.api.nvim_get_current_buf()]
end

-- Returns whether tree-sitter highlights the current buffer, and this Neovim can query captures.
function M.is_active()
  return get_highlighter() ~= nil and vim.treesitter.get_captures_at_pos ~= nil
end

-- Returns the names of the captures at a line and a byte column, both counted from 1.
function M.get_capture_names(line, column)
  get_highlighter().tree:parse({ line - 1, line })
  return vim.tbl_map(function(item)
    return item.capture
  end, vim.treesitter.get_captures_at_pos(0, line - 1, column - 1))
end

return M
