-- What waits for the user, as the server last told it: approvals, and where their hunks stand in each file.
local M = {}

local approvals, hunks = {}, {}

function M.clear()
  approvals, hunks = {}, {}
end

--- Returns the file's real path.
function M.set_hunks(uri, list)
  local path = require("baton.documents").real(vim.uri_to_fname(uri))
  table.sort(list, function(a, b)
    return a.line < b.line or (a.line == b.line and a.number < b.number)
  end)
  hunks[path] = #list > 0 and list or nil
  return path
end

function M.hunks(path)
  return hunks[path] or {}
end

function M.paths()
  local paths = vim.tbl_keys(hunks)
  table.sort(paths)
  return paths
end

--- Returns those that are new.
function M.set_approvals(list)
  local known = {}
  for _, approval in ipairs(approvals) do
    known[approval.id] = true
  end
  approvals = list
  return vim.tbl_filter(function(approval)
    return not known[approval.id]
  end, list)
end

--- A chat's own approvals, then those of other sessions.
function M.for_chat(chat)
  local own = chat and chat.status.approvals or {}
  local found, seen = vim.list_slice(own), {}
  for _, approval in ipairs(own) do
    seen[approval.id] = true
  end
  for _, approval in ipairs(approvals) do
    if not seen[approval.id] and not (chat and approval.sessionId == chat.id) then
      table.insert(found, approval)
    end
  end
  return found
end

--- The question that the chat's input would answer.
function M.question(chat)
  local first = (chat.status.approvals or {})[1]
  return first and first.typedText == "answer" and first or nil
end

--- An approval's undecided items, perhaps only those of one file.
function M.items(approval, path)
  return vim.tbl_filter(function(item)
    return item.status == "waiting" and (not path or item.path == path)
  end, approval.items)
end

--- Every undecided change to a file, or to one file: {approvalId, number, type, path}. Never a command.
function M.changes(path)
  local found = {}
  for _, approval in ipairs(approvals) do
    for _, item in ipairs(M.items(approval, path)) do
      if item.path ~= "" then
        table.insert(
          found,
          { approvalId = approval.id, number = item.number, type = item.type, path = item.path }
        )
      end
    end
  end
  return found
end

function M.count(chat)
  return vim.iter(M.for_chat(chat)):fold(0, function(sum, approval)
    return sum + #M.items(approval)
  end)
end

return M
