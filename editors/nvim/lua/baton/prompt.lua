-- Sending a prompt, and what follows from its reply. A prompt that never ran goes back into the input.
local chats = require("baton.chats")
local input = require("baton.input")
local server = require("baton.server")
local waiting = require("baton.review.waiting")

local M = {}

local function is_command(chat, prompt)
  local name = prompt:match("^%s*/(%S+)")
  return name and vim.iter(chat.commands):any(function(command)
    return command.name == name:lower()
  end)
end

--- A failed turn comes both as an ending and as the prompt's error.
local function show_failure(chat, err, since)
  local entries = chat.transcript.entries
  for number = since + 1, #entries do
    if entries[number].ending and entries[number].severity == "error" then
      return
    end
  end
  if not chat.problem then
    chats.add(chat, { kind = "notice", severity = "error", text = err.message })
  end
end

local function submit(panel, chat, prompt, steer, done)
  local question = not is_command(chat, prompt.text) and waiting.question(chat)
  if question then
    return server.request(
      "acp/_baton/answer",
      { approvalId = question.id, option = "accept", text = prompt.text },
      done
    )
  elseif is_command(chat, prompt.text) then -- the server shows prompts, but not commands
    chats.add(chat, { kind = "user", blocks = { { type = "text", text = prompt.text } } })
  end
  local meta = { baton = { steer = steer, editor = prompt.editor } }
  server.request(
    "acp/session/prompt",
    { sessionId = chat.id, prompt = prompt.blocks, _meta = meta },
    function(err, result)
      done(err, result)
      local target = vim.tbl_get(result or {}, "_meta", "baton", "switchTo")
      if target then
        require("baton.sessions").switch(panel, target)
      elseif err and (vim.tbl_get(err, "data", "kind") == "auth" or vim.fn.isdirectory(chat.root) == 0) then
        chat.problem = err
      end
    end
  )
end

--- Send `typed`, or the input's text if that is empty. During a turn it queues, or with `steer` joins the turn.
function M.send(panel, typed, steer)
  local chat = panel.chat
  local prompt = { text = typed ~= "" and typed or input.text(panel) }
  if prompt.text == "" then
    return
  elseif typed == "" then
    input.set(panel, "")
  end
  local attachments = {}
  if not (is_command(chat, prompt.text) or waiting.question(chat)) then
    attachments, panel.attachments = panel.attachments, {}
  end
  prompt.blocks, prompt.editor = require("baton.context").gather(prompt.text, attachments, chat.root)
  local since = #chat.transcript.entries

  local function done(err, result)
    chat.sent = vim.tbl_filter(function(other)
      return other ~= prompt
    end, chat.sent)
    if not prompt.shown and (err or result.stopReason == "cancelled") then
      input.restore(panel, prompt.text)
      panel.attachments = vim.list_extend(attachments, panel.attachments)
    end
    if err then
      show_failure(chat, err, since)
    end
    chats.changed()
  end

  table.insert(chat.sent, prompt)
  chat.problem = nil
  chats.connect(chat, function(err)
    if err then
      return done(err)
    end
    submit(panel, chat, prompt, steer or false, done)
  end)
  require("baton.view").follow(chat, panel.transcript_win)
  chats.changed()
end

return M
