-- Moving among waiting hunks, and finding what a command is aimed at.
local api = vim.api
local documents = require("baton.documents")
local inline = require("baton.review.inline")
local stops = require("baton.review.stops")
local text = require("baton.text")
local waiting = require("baton.review.waiting")

local M = {}

--- The waiting items of "hunk", "file" or "all". If there are none, it says so.
function M.items(scope)
  local items, path = {}, vim.b.baton_diff or documents.path_of(0)
  if scope == "hunk" then
    items = { (inline.at_cursor() or {}).hunk }
  elseif scope == "all" or path then
    items = waiting.changes(scope == "file" and path or nil)
  end
  if #items == 0 then
    text.inform(
      ({ hunk = "no hunk is under the cursor", file = "no change to this file waits" })[scope]
        or "no change waits"
    )
  end
  return items
end

function M.go_to(stop)
  local diff = require("baton.review.diff")
  if not stop.key then
    return diff.open(stop.path)
  end
  diff.close()
  require("baton.windows").open(stop.path)
  inline.choose(stop.key, 0)
end

--- Go to the next (1) or previous (-1) hunk, on through other files, and round. A tall one is shown to its end.
function M.jump(step)
  if step > 0 and inline.turn_page() then
    return
  end
  local all, ranks = stops.list()
  local here = { rank = ranks[vim.b.baton_diff or documents.path_of(0) or ""], line = vim.fn.line(".") }
  local lines, marked = {}, inline.at_cursor()
  for _, place in ipairs(inline.places(api.nvim_get_current_buf())) do
    lines[place.key] = place.first -- newer than the server's while the user types
  end
  for _, stop in ipairs(all) do
    stop.line = lines[stop.key or ""] or stop.line
  end
  here.key = marked and marked.first == here.line and marked.key or nil
  here.line = vim.b.baton_diff and step * math.huge or here.line
  local stop = stops.after(all, here, step)
  if not stop then
    return text.inform("no change waits")
  end
  M.go_to(stop)
end

--- Take a choice of the first card, if the panel shows it. Otherwise go to the card, where all of it can be read.
function M.answer(number)
  local view, was_open = require("baton.view"), require("baton.panel").is_open()
  local panel = require("baton.panel").open()
  if was_open and tonumber(number) then
    local choice = panel.chat.choices[tonumber(number)]
    return choice and choice.action()
  end
  api.nvim_set_current_win(panel.transcript_win)
  view.follow(panel.chat, panel.transcript_win)
  for line = panel.chat.view.footer.top + 1, vim.fn.line("$") do
    if view.row_at(panel.chat, line).approval then
      return api.nvim_win_set_cursor(0, { line, 0 })
    end
  end
end

return M
