-- Moving among waiting hunks, and finding what a command is aimed at.
local api = vim.api
local answers = require("baton.review.answers")
local documents = require("baton.documents")
local inline = require("baton.review.inline")
local stops = require("baton.review.stops")
local text = require("baton.text")
local waiting = require("baton.review.waiting")

local M = {}

local ARRIVAL_NS = 3e9 -- how long after a reply its hunks may still move the cursor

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

--- The hunk at the cursor or, in a file that has none, its change as a whole. The server says whether it is `able`.
local function one_change(able, otherwise)
  local has_hunks = not vim.b.baton_diff or #waiting.hunks(vim.b.baton_diff) > 0
  local found = M.items(has_hunks and "hunk" or "file")[1]
  local change = found and waiting.change(found)
  if change and not change[able] then
    return text.inform(otherwise)
  end
  return change
end

function M.edit()
  local change = one_change("editable", "this change can only be accepted or rejected")
  return change and require("baton.review.editing").open(change)
end

function M.comment(words)
  local change = one_change("redoable", "this change cannot be redone")
  return change and answers.comment(change, words)
end

--- Accept or reject. A conflict cannot be accepted as it stands, so it is opened to be settled.
function M.decide(scope, option, reason)
  local items = M.items(scope)
  if scope == "hunk" and option == "accept" and items[1] and items[1].conflict and not items[1].applied then
    return M.edit()
  end
  answers.decide(items, option, reason)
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

--- Go to an approval's first change, now or as soon as the server has sent it.
function M.go_to_approval(id)
  local began = vim.uv.hrtime()
  local function try()
    local stop = vim.iter((stops.list())):find(function(each)
      return each.approvalId == id
    end)
    local is_late = vim.uv.hrtime() - began > ARRIVAL_NS
    if stop and not is_late then
      M.go_to(stop)
    end
    return stop ~= nil or is_late
  end
  if not try() then
    api.nvim_create_autocmd("User", { pattern = "BatonChanged", nested = true, callback = try })
  end
end

--- Walk what a turn applied: the one under the cursor in the transcript, else the last, or `"all"`.
function M.walk(chat, turn)
  if turn == "" and vim.bo.filetype == "baton" then
    turn = require("baton.view").turn_at(chat, vim.fn.line("."))
  end
  require("baton.server").ask("acp/_baton/changes", { sessionId = chat.id, turn = turn }, function(result)
    if text.string(result.approvalId) == "" then
      return text.inform(result.text)
    end
    M.go_to_approval(result.approvalId)
  end)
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
  local coming = waiting.files_of(waiting.for_chat((require("baton.panel").current() or {}).chat))[1]
  if stop then
    M.go_to(stop)
  elseif coming then
    M.go_to_approval(coming.approvalId)
  else
    text.inform("no change waits")
  end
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
