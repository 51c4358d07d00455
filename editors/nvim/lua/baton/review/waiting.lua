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
    if a.line ~= b.line then
      return a.line < b.line
    end
    return a.approvalId < b.approvalId or (a.approvalId == b.approvalId and a.number < b.number)
  end)
  hunks[path] = #list > 0 and list or nil
  return path
end

function M.hunks(path)
  return hunks[path] or {}
end

--- What tells a hunk or an item from all others.
function M.key(item)
  return item.approvalId .. "/" .. item.number
end

--- The set of those among a file's hunks that have a line in common with another.
function M.sharing_lines(list)
  local sharing, reach, furthest = {}, 0, nil
  for _, hunk in ipairs(list) do
    if hunk.line < reach then
      sharing[hunk], sharing[furthest] = true, true
    end
    if hunk.line + math.max(#hunk.old, 1) > reach then
      reach, furthest = hunk.line + math.max(#hunk.old, 1), hunk
    end
  end
  return sharing
end

--- A chat can know of its approval a moment before the hunks have come.
function M.has_arrived(approval)
  return vim.iter(approvals):any(function(other)
    return other.id == approval.id
  end)
end

function M.any()
  return #approvals > 0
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

--- Every undecided change to a file, or to one file: an item with its `approvalId`. Never a command.
function M.changes(path)
  local found = {}
  for _, approval in ipairs(approvals) do
    for _, item in ipairs(M.items(approval, path)) do
      if item.path ~= "" then
        table.insert(
          found,
          vim.tbl_extend("force", item, { approvalId = approval.id, applied = approval.isApplied })
        )
      end
    end
  end
  return found
end

--- The undecided change that a hunk or an earlier account of it stands for.
function M.change(of)
  return vim.iter(M.changes()):find(function(change)
    return change.approvalId == of.approvalId and change.number == of.number
  end)
end

--- The keys of the proposals that are in conflict.
function M.conflicts()
  local found = {}
  for _, list in pairs(hunks) do
    for _, hunk in ipairs(list) do
      found[M.key(hunk)] = hunk.conflict and not hunk.applied or nil
    end
  end
  return found
end

--- The files that some approvals name, in their order: each {path, count, type}, with `to` if it is moved.
--- The count is of undecided items, and a file with none has no type.
function M.files_of(list)
  local files, by_path = {}, {}
  for _, approval in ipairs(list) do
    for _, item in ipairs(approval.items) do
      if item.path ~= "" and not by_path[item.path] then
        by_path[item.path] = { path = item.path, count = 0 }
        table.insert(files, by_path[item.path])
      end
      local file = item.status == "waiting" and by_path[item.path]
      if file then
        file.count, file.type = file.count + 1, file.type or item.type
        file.approvalId, file.to = approval.id, item.type == "move" and item.to or file.to
      end
    end
  end
  return files
end

function M.count(chat)
  return vim.iter(M.for_chat(chat)):fold(0, function(sum, approval)
    return sum + #M.items(approval)
  end)
end

return M
