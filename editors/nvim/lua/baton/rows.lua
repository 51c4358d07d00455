-- Entries as rows. A row is one buffer line: its `text`, and perhaps `spans` ({from, to, group}), a
-- `background`, `prose` or `code` (coloured when it comes into view), a `target` for gf and an `action` for <CR>.
local markdown = require("baton.markdown")
local text = require("baton.text")

local M = {}

local LIVE_OUTPUT = 12 -- lines of a command or of reasoning that is not over
local LONGEST_OUTPUT = 500 -- lines kept in a fold
local TALLEST_DIFF = 24 -- lines; a taller one is folded while it waits, too
local SEVERITIES = { warning = { "! ", "BatonWarning" }, error = { "✗ ", "BatonError" } }
local STATUSES = {
  pending = { "○ ", "BatonWarning" },
  in_progress = { "● ", "BatonRunning" },
  completed = { "✓ ", "BatonDone" },
  failed = { "✗ ", "BatonError" },
}
local STEP_MARKS = vim.tbl_extend("force", STATUSES, { pending = { "○ ", "BatonMuted" } })
local OUTCOMES = {
  applied = { "✓ ", "BatonDone", "applied" },
  drafted = { "✓ ", "BatonRunning", "in the draft" },
  partly_applied = { "◐ ", "BatonWarning", "partly applied" },
  rejected = { "✗ ", "BatonError", "rejected" },
  conflict = { "! ", "BatonWarning", "in conflict" },
  failed = { "✗ ", "BatonError", "failed" },
  unknown = { "? ", "BatonWarning", "may or may not be applied" },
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

local function fate(outcome)
  local mark = OUTCOMES[outcome.status] or OUTCOMES.unknown
  local detail = text.one_line(outcome.detail)
  return { mark[3] .. (detail ~= "" and ": " .. detail or "") }
end

--- `hunks` are the outcomes, which are named where they differ.
local function diff_rows(rows, diff, hunks)
  local line = vim.tbl_get(diff, "_meta", "baton", "line") or 1
  local own = vim.iter(hunks):find(function(hunk)
    return hunk.line == line
  end)
  if own then
    table.insert(rows, M.row({ { ("  line %d  "):format(line), "BatonMuted" }, fate(own) }))
  elseif rows[#rows].code then
    table.insert(rows, M.row({ { "  ⋮", "BatonMuted" } }))
  end
  for _, side in ipairs({ { diff.oldText, "- ", "BatonDelete" }, { diff.newText, "+ ", "BatonAdd" } }) do
    local code = { path = diff.path, margin = 2 }
    for offset, content in ipairs(text.lines(text.string(side[1]))) do
      local target = { path = diff.path, line = line + offset - 1 }
      local row = M.row({
        { side[2], "BatonMuted" },
        { content },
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

local function call_rows(rows, call, finished)
  local outcome = vim.tbl_get(call, "_meta", "baton", "edit")
  local hunks = outcome and outcome.status == "partly_applied" and outcome.hunks or {}
  output_rows(rows, finished and text.string(vim.tbl_get(call, "_meta", "baton", "asked")) or "", true)
  local path = #(call.locations or {}) > 0 and call.locations[1].path
  for _, part in ipairs(call.content or {}) do
    if part.type == "diff" and part.path ~= path then
      path = part.path
      table.insert(
        rows,
        M.row({ { "  " .. text.relative(path, vim.fn.getcwd()), "BatonPath" }, target = { path = path } })
      )
    end
    if part.type == "diff" then
      diff_rows(rows, part, hunks)
    elseif part.type == "content" then
      output_rows(rows, text.string(part.content.text), finished)
    end
  end
  output_rows(rows, not outcome and text.string(call.rawOutput) or "", true)
end

--- A fold shows one screen row, so a long path loses its folders before the row would lose its outcome.
local function fitted(title, room)
  local verb, rest = title:match("^(%S+ )(.*)")
  while rest and vim.api.nvim_strwidth(title) > room and rest:find("^[^/ ]*/") do
    rest = rest:gsub("^[^/]*/", "")
    title = verb .. "…/" .. rest
  end
  return title
end

local function edit_heading(entry, outcome, width)
  local failed = #vim.tbl_filter(function(call)
    return call.status == "failed" and not vim.tbl_get(call, "_meta", "baton", "edit")
  end, entry.calls)
  local size = entry.joined and text.plural(#entry.calls, "edit") or text.string(outcome.size)
  local mark = OUTCOMES[outcome.status] or OUTCOMES.unknown
  local title = fitted(text.one_line(outcome.title), (width or math.huge) - #mark[3] - 4)
  entry.width = title ~= outcome.title and width or nil
  return {
    mark,
    { title .. "  " },
    fate(outcome),
    { failed > 0 and (", %d failed"):format(failed) or "", "BatonError" },
    { size ~= "" and "  " .. size or "", "BatonMuted" },
  }
end

function RENDERERS.tool(entry, width)
  local first, rows = entry.calls[1], { {} }
  if not first then
    return {}
  end
  for _, call in ipairs(entry.calls) do
    call_rows(rows, call, entry.finished)
  end
  -- A draft or an undo has no one place. Its card follows, and the reply before it should stay in view.
  entry.folded = entry.finished or #rows > TALLEST_DIFF or not first.locations
  local outcome = require("baton.transcript").outcome(entry)
  local remark = text.one_line(vim.tbl_get(first, "_meta", "baton", "remark"))
  local heading = outcome and edit_heading(entry, outcome, width)
    or {
      STATUSES[first.status] or STATUSES.pending,
      { text.one_line(first.title) },
      { remark ~= "" and "  ❯ " .. remark or "", "BatonRunning" },
    }
  table.insert(
    heading,
    outcome and { #rows > 1 and "  ▸" or "", "BatonMuted" } or size_note(entry.folded and #rows - 1 or 0)
  )
  heading.target = (first.locations or {})[1]
  rows[1] = M.row(heading)
  return rows
end

function M.plan(steps)
  local rows = { #steps > 0 and M.row({ { "Plan", "BatonTitle" } }) or nil }
  for _, step in ipairs(steps) do
    local words = { text.one_line(step.content), step.status == "completed" and "BatonMuted" or nil }
    table.insert(rows, M.row({ STEP_MARKS[step.status] or STEP_MARKS.pending, words }))
  end
  return rows
end

function RENDERERS.plan(entry)
  local rows = M.plan(entry.steps)
  local done = #vim.tbl_filter(function(step)
    return step.status == "completed"
  end, entry.steps)
  rows[1] = rows[1] and M.row({ { ("· Plan  ▸ %d of %d done"):format(done, #entry.steps), "BatonMuted" } })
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

function RENDERERS.agent(entry, width)
  local rows, has_table = require("baton.tables").lay_out(markdown.rows(entry.document), width)
  entry.width = has_table and width or nil
  return rows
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

local STEPS = { tool = true, thought = true, notice = true, plan = true }
local GAP = { text = "" }

--- An entry's rows. Steps sit close together; anything else has a blank row above it.
function M.of(entry, previous, width)
  entry.folded = entry.finished
  local rows = RENDERERS[entry.kind](entry, width)
  entry.gap = previous and #rows > 0 and not (STEPS[entry.kind] and STEPS[previous.kind]) and 1 or 0
  if entry.gap == 1 then
    table.insert(rows, 1, GAP)
  end
  return rows
end

return M
