local rows = require("baton.rows")
local transcript = require("baton.transcript")

local T = {}

local function shown(updates)
  local folded, lines = transcript.new(), {}
  for _, update in ipairs(updates) do
    transcript.take(folded, update)
  end
  for _, entry in ipairs(folded.entries) do
    for _, row in ipairs(rows.of(entry, nil, 80)) do
      table.insert(lines, row.text)
    end
  end
  return lines, folded
end

local function edit(id, path, content)
  local call = { sessionUpdate = "tool_call", toolCallId = id, kind = "edit", status = "pending" }
  call.title, call.locations, call.content = "Edit " .. path, { { path = path } }, content
  return call
end

local function ended(id, path, status, hunks)
  local meta = { baton = { edit = { title = "Edit " .. path, status = status, hunks = hunks } } }
  return { sessionUpdate = "tool_call_update", toolCallId = id, status = "completed", _meta = meta }
end

local function diff(line, old, new)
  return { type = "diff", path = "a", oldText = old, newText = new, _meta = { baton = { line = line } } }
end

function T.a_row_says_what_became_of_its_edit(same)
  for status, row in pairs({
    applied = "✓ Edit a  applied",
    partly_applied = "◐ Edit a  partly applied",
    rejected = "✗ Edit a  rejected",
    conflict = "! Edit a  in conflict",
    from_a_newer_server = "? Edit a  may or may not be applied",
  }) do
    same(shown({ edit("1", "a"), ended("1", "a", status) }), { row })
  end
end

function T.hunks_keep_their_indentation_and_say_how_each_fared(same)
  local hunks = { { line = 2, status = "applied" }, { line = 9, status = "rejected", detail = "no" } }
  local call = edit("1", "a", { diff(2, "    x\n", "    y\n"), diff(9, "", "\tz\n") })
  same(
    vim.list_slice(shown({ call, ended("1", "a", "partly_applied", hunks) }), 2),
    { "  line 2  applied", "-     x", "+     y", "  line 9  rejected: no", "+ \tz" }
  )
end

function T.edits_of_one_file_are_one_row(same)
  same(shown({ edit("1", "a"), edit("2", "b"), edit("3", "a") }), { "○ Edit a", "○ Edit b" })
end

function T.later_edits_join_only_those_that_fared_alike(same)
  local updates = {}
  for id, status in ipairs({ "rejected", "applied", "applied", "applied" }) do
    vim.list_extend(updates, { edit(id, "a"), ended(id, "a", status) })
  end
  same(shown(updates), { "✗ Edit a  rejected", "✓ Edit a  applied  3 edits" })
end

function T.a_plan_belongs_to_its_turn(same)
  local plan = { sessionUpdate = "plan", entries = { { content = "Look", status = "pending" } } }
  local prompt =
    { sessionUpdate = "user_message_chunk", messageId = "p", content = { type = "text", text = "Hi" } }
  local lines, folded = shown({ plan, plan, prompt })
  same({ lines, folded.plan }, { { "· Plan  ▸ 0 of 1 done", "○ Look", "❯ Hi" } })
  transcript.take(folded, plan)
  folded.steering.p = true
  transcript.take(folded, prompt)
  same(folded.plan.steps, plan.entries)
end

return T
