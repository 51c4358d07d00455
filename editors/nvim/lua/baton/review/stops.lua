-- Where "next" and "previous" lead. A stop is a hunk, or a file that is created, deleted or moved as a whole.
local waiting = require("baton.review.waiting")

local M = {}

--- In the order of the cards: each {path, rank, line, approvalId}, with a `key` and `hunk`, or a whole file's `type`.
--- Also returns the rank of each file, finished ones too.
function M.list()
  local chat = (require("baton.panel").current() or {}).chat
  local stops, ranks, files =
    {}, {}, waiting.files_of(vim.tbl_filter(waiting.has_arrived, waiting.for_chat(chat)))
  for rank, file in ipairs(files) do
    ranks[file.path] = rank
    for _, hunk in ipairs(waiting.hunks(file.path)) do
      local stop =
        { path = file.path, rank = rank, line = hunk.line + 1, key = waiting.key(hunk), hunk = hunk }
      stop.approvalId = hunk.approvalId
      table.insert(stops, stop)
    end
    if file.type and #waiting.hunks(file.path) == 0 then
      table.insert(stops, {
        path = file.path,
        rank = rank,
        line = 1,
        type = file.type,
        to = file.to,
        approvalId = file.approvalId,
      })
    end
  end
  return stops, ranks
end

--- The stop after (1) or before (-1) `here`, and round. That is a {rank, line}, with the `key` of its hunk if it
--- is on one. From a place with no rank it is the first or the last.
function M.after(stops, here, step)
  local first, last = step > 0 and 1 or #stops, step > 0 and #stops or 1
  local ahead
  for number = first, last, step do
    local stop = stops[number]
    if here.key and stop.key == here.key then
      return stops[number + step] or stops[first]
    end
    local distance = here.rank and (stop.rank == here.rank and stop.line - here.line or stop.rank - here.rank)
    ahead = ahead or distance and distance * step > 0 and stop
  end
  return ahead or stops[first]
end

return M
