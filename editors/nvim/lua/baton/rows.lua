-- Entries as rows. A row is one buffer line: its `text`, and perhaps `spans` ({from, to, group}), a
-- `background`, `prose` or `code` (coloured when it comes into view), a `target` for gf and an `action` for <CR>.
local markdown = require("baton.markdown")
local text = require("baton.text")

local M = {}

local LIVE_OUTPUT = 12 -- lines of a command or of reasoning that is not over
local LONGEST_OUTPUT = 500 -- lines kept in a fold
local SEVERITIES = { warning = { "! ", "BatonWarning" }, error = { "✗ ", "BatonError" } }
local STATUSES = {
  pending = { "○ ", "BatonWarning" },
  in_progress = { "● ", "BatonRunning" },
  completed = { "✓ ", "BatonDone" },
  failed = { "✗ ", "BatonError" },
}

--- A row from a list of {text, group} chunks. Named fields carry over.
function M.row(chunks)
  local row = { text = "", spans = {} }
  for _, chunk in ipairs(chunks) do
    if chunk[2] then
      table.insert(row.spans, { #row.text, #row.text + #chunk[1], chunk[2] })
    end
    row.text = row.text .. chunk[1]
  end
  row.background, row.target, row.action = chunks.background, chunks.target, chunks.action
  return row
end

local function hanging(rows, sign, body, group, background)
  for number, line in ipairs(text.lines(body)) do
    table.insert(rows, M.row({ number == 1 and sign or { "  " }, { line, group }, background = background }))
  end
  return rows
end

--- The panel is narrow, so a diff leaves out the indentation that all its lines share.
local function shared_indent(diff)
  local indent
  for space in ("\n" .. text.string(diff.oldText) .. "\n" .. diff.newText):gmatch("\n([ \t]*)%S") do
    indent = indent or space
    while not vim.startswith(space, indent) do
      indent = indent:sub(1, -2)
    end
  end
  return #(indent or "")
end

local function diff_rows(rows, diff)
  local indent = shared_indent(diff)
  local line = vim.tbl_get(diff, "_meta", "baton", "line") or 1
  if #rows > 1 then
    table.insert(rows, M.row({ { "  ⋮", "BatonMuted" } }))
  end
  for _, side in ipairs({ { diff.oldText, "- ", "BatonDelete" }, { diff.newText, "+ ", "BatonAdd" } }) do
    local code = { path = diff.path, margin = 2 }
    for offset, content in ipairs(text.lines(text.string(side[1]))) do
      local target = { path = diff.path, line = line + offset - 1 }
      local row = M.row({
        { side[2], "BatonMuted" },
        { content:sub(indent + 1) },
        background = side[3],
        target = target,
      })
      row.code = code
      table.insert(rows, row)
    end
  end
end

--- Lines `first` to `last` as `line_at` gives them: the latest while they still come, then the earliest.
local function quiet_rows(rows, first, last, line_at, finished)
  first = finished and first or math.max(first, last - LIVE_OUTPUT + 1)
  for number = first, math.min(last, first + LONGEST_OUTPUT - 1) do
    rows[#rows + 1] = { text = "  " .. line_at(number), group = "BatonMuted" }
  end
  local more = last - first + 1 - LONGEST_OUTPUT
  rows[#rows + 1] = more > 0 and { text = "  … " .. text.plural(more, "more line"), group = "BatonMuted" }
    or nil
end

local function output_rows(rows, output, finished)
  local lines = text.lines((output:gsub("\27%[[0-?]*[ -/]*[@-~]", "")))
  local fence = #lines > 1 and lines[1]:find("^```") and 1 or 0
  quiet_rows(rows, 1 + fence, #lines - fence, function(number)
    return lines[number]:match("^.*\r(.*)") or lines[number] -- a progress bar redraws its line
  end, finished)
end

local function size_note(count)
  return { count > 0 and "  ▸ " .. text.plural(count, "line") or "", "BatonMuted" }
end

local RENDERERS = {}

function RENDERERS.tool(entry)
  local call, rows = entry.call, { {} }
  for _, part in ipairs(call.content or {}) do
    if part.type == "diff" then
      diff_rows(rows, part)
    elseif part.type == "content" then
      output_rows(rows, text.string(part.content.text), entry.finished)
    end
  end
  local outcome = call.rawOutput and vim.tbl_get(call, "_meta", "baton", "editText")
  output_rows(rows, text.string(outcome or call.rawOutput), true)
  rows[1] = M.row({
    STATUSES[call.status] or STATUSES.pending,
    { text.one_line(call.title) },
    size_note(entry.finished and #rows - 1 or 0),
    target = (call.locations or {})[1],
  })
  return rows
end

function RENDERERS.thought(entry)
  local body = markdown.rows(entry.document)
  local title = entry.finished and "∴ Thought" or "∴ Thinking…"
  local rows = { M.row({ { title, "BatonMuted" }, size_note(entry.finished and #body or 0) }) }
  quiet_rows(rows, 1, #body, function(number)
    return body[number].text
  end, entry.finished)
  return rows
end

function RENDERERS.agent(entry)
  return markdown.rows(entry.document)
end

local function attachment_row(block)
  local uri = text.string(block.uri)
  local path = uri:find("^file://") and vim.uri_to_fname((uri:gsub("#.*", "")))
  local target = path and { path = path, line = tonumber(uri:match("#L(%d+)")) } or nil
  local name = block.type == "image" and "image" or text.one_line(block.name):gsub("^editor:", "")
  return M.row({ { "  @ ", "BatonMuted" }, { name, "BatonPath" }, background = "BatonUser", target = target })
end

function RENDERERS.user(entry)
  local rows = {}
  for _, block in ipairs(entry.blocks) do
    if block.type == "text" then
      hanging(rows, { "❯ ", "BatonRunning" }, block.text, nil, "BatonUser")
    elseif block.uri ~= "editor:open-files" then -- that goes with every prompt
      table.insert(rows, attachment_row(block))
    end
  end
  return rows
end

function RENDERERS.notice(entry)
  local sign = SEVERITIES[entry.severity] or { "· ", "BatonMuted" }
  return hanging({}, sign, entry.text, sign[2])
end

local STEPS = { tool = true, thought = true, notice = true }
local GAP = { text = "" }

--- An entry's rows. Steps sit close together; anything else has a blank row above it.
function M.of(entry, previous)
  local rows = RENDERERS[entry.kind](entry)
  entry.gap = previous and #rows > 0 and not (STEPS[entry.kind] and STEPS[previous.kind]) and 1 or 0
  if entry.gap == 1 then
    table.insert(rows, 1, GAP)
  end
  return rows
end

return M
