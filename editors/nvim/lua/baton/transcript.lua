-- A session's updates, folded into entries. It knows nothing of buffers; a changed entry is marked `stale`.
local markdown = require("baton.markdown")
local text = require("baton.text")

local M = {}

function M.new()
  return { entries = {}, calls = {}, steering = {} }
end

--- Reasoning is over, and can be folded, once anything follows it.
function M.settle(transcript)
  local last = transcript.entries[#transcript.entries]
  if last and last.kind == "thought" and not last.finished then
    last.finished, last.stale = true, true
  end
end

function M.add(transcript, entry)
  M.settle(transcript)
  entry.stale = true
  table.insert(transcript.entries, entry)
  return entry
end

local function continued(transcript, kind, id)
  local last = transcript.entries[#transcript.entries]
  if last and last.kind == kind and last.id == id then
    last.stale = true
    return last
  end
end

local function streamed(kind)
  return function(transcript, update)
    local entry = continued(transcript, kind, update.messageId)
      or M.add(transcript, { kind = kind, id = update.messageId, document = markdown.new() })
    markdown.append(entry.document, text.string(update.content.text))
  end
end

local TAKERS = { agent_message_chunk = streamed("agent"), agent_thought_chunk = streamed("thought") }

function TAKERS.user_message_chunk(transcript, update)
  local entry = continued(transcript, "user", update.messageId)
    or M.add(transcript, { kind = "user", id = update.messageId, blocks = {} })
  table.insert(entry.blocks, update.content)
  entry.turn = vim.tbl_get(update, "_meta", "baton", "turn")
  transcript.plan = transcript.steering[update.messageId or ""] and transcript.plan or nil
end

local function edited_file(call)
  return call.kind == "edit" and #(call.locations or {}) > 0 and call.locations[1].path or nil
end

--- What became of an entry's edits, as the server tells it.
function M.outcome(entry)
  return vim.iter(entry.calls or {}):fold(nil, function(found, call)
    return found or vim.tbl_get(call, "_meta", "baton", "edit")
  end)
end

local function is_over(call)
  return call.status == "completed" or call.status == "failed"
end

--- The latest entry for the same file that `fits`, with nothing but edits after it.
local function earlier_edit(transcript, call, fits)
  for number = edited_file(call) and #transcript.entries or 0, 1, -1 do
    local entry = transcript.entries[number]
    if entry.kind ~= "tool" or (entry.calls[1] and not edited_file(entry.calls[1])) then
      return nil
    elseif entry.calls[1] and entry.calls[1] ~= call and edited_file(entry.calls[1]) == edited_file(call) then
      return fits(entry) and entry or nil
    end
  end
end

local function join(transcript, entry, call)
  table.insert(entry.calls, call)
  transcript.calls[call.toolCallId], entry.stale = { call = call, entry = entry }, true
end

--- Edits of one file in one reply have one outcome, so they are one entry from the start.
function TAKERS.tool_call(transcript, call)
  local entry = earlier_edit(transcript, call, function(earlier)
    return not earlier.finished
  end)
  join(transcript, entry or M.add(transcript, { kind = "tool", calls = {} }), call)
end

--- Those of later replies join it once they have fared alike, and leave an empty entry behind.
local function join_alike(transcript, entry)
  local outcome, calls = M.outcome(entry), entry.calls
  local earlier = outcome
    and earlier_edit(transcript, calls[1], function(other)
      return other.finished and (M.outcome(other) or {}).status == outcome.status
    end)
  if earlier then
    entry.calls, earlier.joined = {}, true
    for _, call in ipairs(calls) do
      join(transcript, earlier, call)
    end
  end
end

function TAKERS.tool_call_update(transcript, update)
  local known = transcript.calls[update.toolCallId]
  if known then
    for name, value in pairs(update) do
      known.call[name] = name == "_meta" and vim.tbl_deep_extend("force", known.call._meta or {}, value)
        or value
    end
    known.entry.finished, known.entry.stale = vim.iter(known.entry.calls):all(is_over), true
    if known.entry.finished then
      join_alike(transcript, known.entry)
    end
  end
end

--- A notice takes the place of one on the same topic just before it.
function TAKERS.notice(transcript, update)
  local about = vim.tbl_get(update, "_meta", "baton") or {}
  local entry = about.topic and continued(transcript, "notice", about.topic)
    or M.add(transcript, { kind = "notice", id = about.topic })
  entry.severity, entry.text, entry.ending = update.severity, update.title, about.ending
end

--- A turn has one entry for its plan.
function TAKERS.plan(transcript, update)
  transcript.plan = transcript.plan or M.add(transcript, { kind = "plan", finished = true })
  transcript.plan.steps, transcript.plan.stale = update.entries, true
end

function M.take(transcript, update)
  local take = TAKERS[update.sessionUpdate]
  if take then
    take(transcript, update)
  end
end

--- What the user has typed in this session, oldest first.
function M.prompts(transcript)
  local prompts = {}
  for _, entry in ipairs(transcript.entries) do
    prompts[#prompts + 1] = entry.kind == "user" and entry.blocks[1].text or nil
  end
  return prompts
end

return M
