-- The rows below the transcript, which show the present: the plan, the queue, questions and faults.
local answers = require("baton.review.answers")
local keys = require("baton.keys")
local markdown = require("baton.markdown")
local row = require("baton.rows").row
local text = require("baton.text")
local waiting = require("baton.review.waiting")

local M = {}

local STEPS = {
  pending = { "○ ", "BatonMuted" },
  in_progress = { "● ", "BatonRunning" },
  completed = { "✓ ", "BatonDone" },
}

local function plan(chat)
  local rows = {}
  for _, step in ipairs(chat.transcript.plan) do
    local words = { text.one_line(step.content), step.status == "completed" and "BatonMuted" or nil }
    table.insert(rows, row({ STEPS[step.status] or STEPS.pending, words }))
  end
  return #rows > 0 and { row({ { "Plan", "BatonTitle" } }), unpack(rows) } or {}
end

local function queue(chat)
  return vim.tbl_map(function(queued)
    return row({
      { queued.steer and "↳ Steering: " or "↳ Queued: ", "BatonMuted" },
      { text.one_line(queued.text) },
      action = function()
        require("baton.server").ask("acp/_baton/unqueue", { sessionId = chat.id, promptId = queued.id })
      end,
    })
  end, chat.status.queue or {})
end

--- `choices` are {name, action}. Only the first card's have keys, which `chat.choices` serves.
local function card(chat, rows, choices)
  local keyed = #chat.choices == 0
  chat.choices = keyed and choices or chat.choices
  for number, choice in ipairs(choices) do
    local key = keyed and keys.label("choose", tostring(number)) or "•"
    table.insert(
      rows,
      row({ { "  " .. key .. " ", "BatonKey" }, { text.one_line(choice.name) }, action = choice.action })
    )
  end
  for _, each in ipairs(rows) do
    each.background = "BatonCard"
  end
  return rows
end

local function indented(rows, body, group)
  for _, line in ipairs(text.lines(body)) do
    table.insert(rows, row({ { "  " .. line, group } }))
  end
end

local function files(rows, approval, root)
  local seen = {}
  for _, item in ipairs(waiting.items(approval)) do
    if not seen[item.path] then
      local count = #waiting.items(approval, item.path)
      seen[item.path] = true
      table.insert(
        rows,
        row({
          { "  " .. text.relative(item.path, root), "BatonPath" },
          { "  " .. (item.type == "edit" and text.plural(count, "hunk") or item.type), "BatonMuted" },
          target = { path = item.path, line = item.line, diff = item.type ~= "edit" },
        })
      )
    end
  end
end

local function approval_card(chat, approval)
  local title = approval.body == "diff" and approval.title or approval.heading
  local risk = approval.risk == "high" and "  high risk" or ""
  local rows =
    { row({ { "? ", "BatonWarning" }, { text.one_line(title), "BatonTitle" }, { risk, "BatonError" } }) }
  if approval.sessionId and approval.sessionId ~= chat.id then
    indented(rows, "From the session " .. text.one_line(approval.sessionTitle), "BatonMuted")
  end
  for _, warning in ipairs(approval.warnings) do
    indented(rows, "⚠ " .. warning, "BatonWarning")
  end
  if approval.body == "markdown" then
    vim.list_extend(rows, markdown.rows(markdown.append(markdown.new(), approval.summary)))
  elseif approval.body == "diff" then
    files(rows, approval, chat.root)
    for _, note in ipairs(approval.notes) do
      indented(rows, note, not approval.isDraft and "BatonMuted" or nil)
    end
    if approval.isDraft and (approval.sessionId or chat.id) == chat.id then
      indented(rows, "Your next prompt goes on from it.", "BatonMuted")
    end
    indented(rows, keys.hint({ { "next", "review" }, { "diff", "side by side" } }), "BatonMuted")
  else
    indented(rows, approval.summary)
  end
  if approval.typedText == "answer" and chat.status.state == "waiting" then
    indented(rows, "Choose, or send an answer of your own.", "BatonMuted")
  end
  card(chat, rows, answers.choices(approval))
  for _, each in ipairs(rows) do
    each.approval = approval
  end
  return rows
end

local function problem_card(chat)
  local about = type(chat.problem.data) == "table" and chat.problem.data or { summary = chat.problem.message }
  local rows = { row({ { "✗ ", "BatonError" }, { text.one_line(about.summary), "BatonTitle" } }) }
  indented(rows, text.string(about.reason))
  if about.kind ~= "auth" and text.string(about.next) ~= "" then
    indented(rows, "Next: " .. about.next, "BatonMuted")
  end
  return card(chat, rows, require("baton.sessions").remedies(chat))
end

local function activity(chat)
  if chat.connecting then
    return { row({ { "● ", "BatonMuted" }, { "Opening…", "BatonMuted" } }) }
  elseif chat.status.state == "running" or (#chat.sent > 0 and chat.status.state == "idle") then
    local hint = keys.hint({ { "cancel", "stops" } })
    return { row({ { "● Working… ", "BatonRunning" }, { " " .. hint, "BatonMuted" } }) }
  end
  return {}
end

local function welcome(chat)
  if #chat.transcript.entries > 0 or chat.problem or chat.connecting then
    return {}
  end
  local rows = { row({ { "A new session in " }, { text.relative(chat.root), "BatonPath" } }), { text = "" } }
  local tips = {
    { "@", "mentions a file" },
    { "/", "lists commands" },
    { ":Baton add", "attaches a selection or buffer" },
    { ":Baton sessions", "resumes another session" },
    { "g?", "shows the keys" },
  }
  for _, tip in ipairs(tips) do
    table.insert(rows, row({ { ("%-17s"):format(tip[1]), "BatonKey" }, { tip[2], "BatonMuted" } }))
  end
  return rows
end

--- It always ends in a blank row, where the cursor of a window that follows the stream rests.
function M.rows(chat)
  chat.choices = {}
  local sections = { welcome(chat), plan(chat), activity(chat), queue(chat) }
  table.insert(sections, chat.problem and problem_card(chat) or {})
  for _, approval in ipairs(waiting.for_chat(chat)) do
    table.insert(sections, approval_card(chat, approval))
  end
  local rows = {}
  for _, section in ipairs(sections) do
    if #section > 0 then
      vim.list_extend(vim.list_extend(rows, { { text = "" } }), section)
    end
  end
  return vim.list_extend(rows, { { text = "" } })
end

return M
