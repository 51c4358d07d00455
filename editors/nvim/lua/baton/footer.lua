-- The rows below the transcript, which show the present: the plan, the queue, questions and faults.
local answers = require("baton.review.answers")
local keys = require("baton.keys")
local markdown = require("baton.markdown")
local row = require("baton.rows").row
local text = require("baton.text")
local waiting = require("baton.review.waiting")

local M = {}

local MOST_FILES = 8 -- on a card, which must fit the window with its warnings and choices

--- Pinned only while its turn lasts. The transcript keeps it.
local function plan(chat)
  local entry = chat.status.state ~= "idle" and chat.transcript.plan
  return entry and require("baton.rows").plan(entry.steps) or {}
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

--- How many of an approval's hunks wait in a file, and how many of them are in conflict.
local function counts(file, approval)
  local hunks, conflicts = 0, 0
  for _, hunk in ipairs(waiting.hunks(file.path)) do
    if hunk.approvalId == approval.id then
      hunks, conflicts = hunks + 1, conflicts + (hunk.conflict and 1 or 0)
    end
  end
  return hunks, conflicts
end

local function conflict_note(count)
  return { count > 0 and ("  %d in conflict"):format(count) or "", "BatonWarning" }
end

local function file_row(file, approval, root)
  local hunks, conflicts = counts(file, approval)
  local size = text.plural(file.count, hunks == file.count and "hunk" or "change") -- such as of its mode
  return row({
    { "  " .. text.relative(file.path, root), "BatonPath" },
    { "  " .. (file.type == "edit" and size or file.type), "BatonMuted" },
    { file.to and " to " .. text.relative(file.to, root) or "", "BatonMuted" },
    conflict_note(conflicts),
    target = { path = file.path, waits = true },
  })
end

local function files(rows, approval, root)
  local left = vim.tbl_filter(function(file)
    return file.count > 0
  end, waiting.files_of({ approval }))
  for _, file in ipairs(vim.list_slice(left, 1, MOST_FILES)) do
    table.insert(rows, file_row(file, approval, root))
  end
  if #left > MOST_FILES then
    local more = ("  … %s (:Baton review)"):format(text.plural(#left - MOST_FILES, "more file"))
    local conflicts = vim.iter(left):skip(MOST_FILES):fold(0, function(sum, file)
      return sum + select(2, counts(file, approval))
    end)
    table.insert(
      rows,
      row({ { more, "BatonMuted" }, conflict_note(conflicts), action = require("baton.review.quickfix").open })
    )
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
    vim.list_extend(
      rows,
      (
        require("baton.tables").lay_out(
          markdown.rows(markdown.append(markdown.new(), approval.summary)),
          chat.view.width
        )
      )
    )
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
