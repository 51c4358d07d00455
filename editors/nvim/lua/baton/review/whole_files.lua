-- The mark on a file that is to be deleted or moved, or that a walk shows as new. It has no hunk to say so.
local api = vim.api
local documents = require("baton.documents")
local keys = require("baton.keys")
local text = require("baton.text")
local waiting = require("baton.review.waiting")

local M = {}

local NAMESPACE = api.nvim_create_namespace("baton.review.whole")
local PRIORITY = 190 -- above Tree-sitter and semantic tokens

--- What is to become of a file, in words, and the background of its lines.
function M.fate(change)
  if change.type == "move" then
    local to = text.relative(change.to, vim.fn.getcwd())
    return (change.applied and "Moved to %s" or "To be moved to %s"):format(to)
  elseif change.type == "delete" and not change.applied then
    return "To be deleted", "BatonDelete"
  elseif change.type == "create" and change.applied then
    return "Baton made this file", "BatonAdd"
  end
end

local function draw(buf, changes)
  api.nvim_buf_clear_namespace(buf, NAMESPACE, 0, -1)
  local path = documents.path_of(buf)
  local change = vim.iter(changes):find(function(each)
    return each.path == path
  end)
  if not change then
    return
  end
  local words, background = M.fate(change)
  local yes, no = change.applied and "keep" or "accept", change.applied and "revert" or "reject"
  local hint = keys.hint({ { "accept_file", yes }, { "reject_file", no }, { "next", "next" } })
  api.nvim_buf_set_extmark(buf, NAMESPACE, 0, 0, {
    virt_lines = { { { words .. "  ", "BatonWarning" }, { hint, "BatonMuted" } } },
    virt_lines_above = true,
    end_row = api.nvim_buf_line_count(buf),
    hl_group = background,
    hl_eol = true,
    priority = PRIORITY,
    strict = false,
  })
  for _, win in ipairs(vim.fn.win_findbuf(buf)) do
    require("baton.windows").show_lines_above_first(win)
  end
end

function M.refresh()
  local changes = vim.tbl_filter(M.fate, waiting.changes())
  for _, buf in ipairs(api.nvim_list_bufs()) do
    if documents.is_file(buf) then
      draw(buf, changes)
    end
  end
end

local group = api.nvim_create_augroup("baton.review.whole", {})
api.nvim_create_autocmd("BufWinEnter", {
  group = group,
  callback = function(event)
    draw(event.buf, vim.tbl_filter(M.fate, waiting.changes(documents.path_of(event.buf) or "")))
  end,
})
api.nvim_create_autocmd("CursorMoved", {
  group = group,
  callback = function()
    if vim.fn.line(".") == 1 and api.nvim_buf_get_extmarks(0, NAMESPACE, 0, -1, { limit = 1 })[1] then
      require("baton.windows").show_lines_above_first(0)
    end
  end,
})

return M
