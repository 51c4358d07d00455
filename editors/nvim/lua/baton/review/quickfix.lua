-- Every waiting change in one quickfix list, which keeps itself up to date and leaves other lists alone.
local text = require("baton.text")

local M = {}

local TITLE = "Baton: waiting changes"

local id = nil

local function first_words(lines)
  return vim.iter(lines):map(vim.trim):find(function(line)
    return line ~= ""
  end)
end

local function entry(stop)
  local hunk = stop.hunk
  local about = hunk
      and ("%s-%d +%d  %s"):format(
        hunk.conflict and "conflict " or "",
        #hunk.old,
        #hunk.new,
        first_words(hunk.new) or first_words(hunk.old) or ""
      )
    or ("%s this file %s"):format(
      stop.type,
      stop.to and "to " .. text.relative(stop.to, vim.fn.getcwd()) or "(:Baton diff)"
    )
  return { filename = stop.path, lnum = stop.line, text = text.one_line(about) }
end

local function own_list()
  local list = id and vim.fn.getqflist({ id = id, nr = 0, idx = 0 })
  return list and list.id == id and list or nil
end

function M.refresh()
  local list = own_list()
  if list then
    local items = vim.tbl_map(entry, (require("baton.review.stops").list()))
    vim.fn.setqflist({}, "r", { id = id, items = items, idx = math.max(1, math.min(list.idx, #items)) })
  end
end

function M.open()
  require("baton.server").start(vim.fn.getcwd(-1, 0))
  if not own_list() or vim.fn.getqflist({ id = 0 }).id ~= id then
    vim.fn.setqflist({}, " ", { title = TITLE, nr = "$" })
    id = vim.fn.getqflist({ id = 0 }).id
  end
  M.refresh()
  local win = require("baton.windows").find()
  if win then
    vim.api.nvim_set_current_win(win)
  end
  vim.cmd(win and "belowright copen" or "copen")
  vim.wo[0][0].wrap = false
end

return M
