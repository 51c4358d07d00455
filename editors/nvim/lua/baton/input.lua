-- A panel's unsent prompt. Its buffer outlives the windows, the session and the server.
local api = vim.api

local M = {}

function M.buffer(panel)
  if not (panel.input and api.nvim_buf_is_loaded(panel.input)) then
    local buf = require("baton.windows").scratch("prompt")
    panel.input = buf
    require("baton.panel_keys").input(buf)
    require("baton.completion").attach(buf, panel)
    vim.bo[buf].filetype = "batonprompt"
    pcall(vim.treesitter.start, buf, "markdown") -- some distributions ship Neovim without its parsers
  end
  return panel.input
end

function M.text(panel)
  local unsent = table.concat(api.nvim_buf_get_lines(M.buffer(panel), 0, -1, false), "\n")
  return unsent:find("%S") and unsent or ""
end

function M.set(panel, unsent)
  if vim.fn.pumvisible() == 1 and vim.fn.mode() == "i" and api.nvim_get_current_buf() == panel.input then
    vim.fn.complete(vim.fn.col("."), {}) -- or the menu stays, offering words for text that has gone
  end
  api.nvim_buf_set_lines(M.buffer(panel), 0, -1, false, vim.split(unsent, "\n"))
  panel.recalled = nil
end

--- Give back a prompt that never ran, ahead of whatever has been typed since.
function M.restore(panel, prompt)
  local unsent = M.text(panel)
  M.set(panel, unsent == "" and prompt or prompt .. "\n" .. unsent)
end

--- Step through the session's earlier prompts. The unsent one waits after the newest.
function M.recall(panel, step)
  local prompts = require("baton.transcript").prompts(panel.chat.transcript)
  local recalled = panel.recalled
  if not recalled or prompts[recalled.at] ~= M.text(panel) then
    recalled = { at = #prompts + 1, unsent = M.text(panel) }
  end
  recalled.at = math.max(1, math.min(recalled.at + step, #prompts + 1))
  M.set(panel, prompts[recalled.at] or recalled.unsent)
  panel.recalled = recalled
end

return M
