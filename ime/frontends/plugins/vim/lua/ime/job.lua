-- The server process in Neovim. autoload/ime/job.vim has the same three functions for Vim.
--
-- Responses are awaited inside an expression mapping, where text is locked (:help textlock). With
-- libuv pipes, vim.wait() can run fast events only and postpone other plug-ins' callbacks, which
-- would fail there. jobstart() and wait() cannot do that.

local uv = vim.uv or vim.loop
local M = {}
local job

-- Returns a table whose `text` accumulates the pipe's data, and whose `ended` is set at EOF.
local function read_into_buffer(pipe)
  local stream = { text = "", ended = false }
  pipe:read_start(function(_, data)
    stream.text, stream.ended = stream.text .. (data or ""), data == nil
  end)
  return stream
end

function M.start(command)
  local stdio = { uv.new_pipe(), uv.new_pipe(), uv.new_pipe() }
  local process
  process = uv.spawn(command[1], { args = { unpack(command, 2) }, stdio = stdio }, function()
    process:close()
  end)
  job = process and { process = process, stdio = stdio }
  if job then
    job.output, job.errors = read_into_buffer(stdio[2]), read_into_buffer(stdio[3])
  end
  return 0
end

-- Returns the response line, or "" after a timeout or the end of the output.
function M.send_request(request, timeout_ms)
  if not job or job.output.ended then
    return ""
  end
  local output = job.output
  job.stdio[1]:write(vim.json.encode(request) .. "\n")
  vim.wait(timeout_ms, function()
    return output.ended or output.text:find("\n", 1, true) ~= nil
  end, 100, true)
  local line, remaining_text = output.text:match("^([^\n]*)\n(.*)")
  output.text = remaining_text or ""
  return line or ""
end

-- Kills the process. Returns the last line that it wrote to standard error, or "".
function M.stop()
  if not job then
    return ""
  end
  local errors = job.errors
  if not job.process:is_closing() then
    job.process:kill("sigkill")
  end
  vim.wait(200, function()
    return errors.ended
  end, 100, true)
  for _, pipe in ipairs(job.stdio) do
    pipe:close()
  end
  job = nil
  return errors.text:sub(-1000):match("([^\n]*)\n*$")
end

return M
