-- `:Baton` and its subcommands. Each has `run(argument, call)`, and perhaps the `words` that can follow it.
local chats = require("baton.chats")
local panels = require("baton.panel")
local review = require("baton.review")
local server = require("baton.server")
local sessions = require("baton.sessions")
local text = require("baton.text")

local M = {}

local SCOPES = { "hunk", "file", "all" }
local SOURCES = { "selection", "buffer", "diagnostics", "quickfix", "none" }

local function first_word(line)
  return line:match("^%s*(%S*)%s*(.*)$")
end

local function attach(source, call)
  local attachment, missing = require("baton.context").sources[source](call)
  if not attachment then
    return text.warn(missing)
  end
  local attachments = panels.get().attachments
  local is_known = vim.iter(attachments):any(function(other)
    return vim.deep_equal(other, attachment)
  end)
  attachments[#attachments + 1] = not is_known and attachment or nil
  return true
end

local function add(source, call)
  source = source ~= "" and source or call.range > 0 and "selection" or "buffer"
  if not vim.list_contains(SOURCES, source) then
    return text.warn("add takes " .. table.concat(SOURCES, ", "))
  elseif source == "none" then
    panels.get().attachments = {}
  elseif attach(source, call) then
    panels.focus()
  end
  chats.changed()
end

local function sender(steer)
  return function(prompt, call)
    if call.range > 0 then
      attach("selection", call)
    end
    require("baton.prompt").send(panels.open(), prompt, steer)
  end
end

local function toggle(_, call)
  if call.range > 0 then
    add("selection", call)
  elseif panels.is_open() then
    panels.close()
  else
    panels.focus()
  end
end

local function in_session(action, words)
  return {
    words = words,
    run = function(argument, call)
      sessions.with_chat(function(chat)
        action(chat, argument, call)
      end)
    end,
  }
end

local function option(id)
  return in_session(function(chat, value)
    sessions.set_option(chat, id, value)
  end, function()
    local panel = panels.current()
    return vim.tbl_map(function(choice)
      return choice.value
    end, panel and sessions.option(panel.chat, id).options or {})
  end)
end

local function verdict(name)
  return {
    words = SCOPES,
    run = function(argument)
      local scope, reason = first_word(argument)
      if name == "reject" and not vim.list_contains(SCOPES, scope) then
        scope, reason = "hunk", argument
      elseif scope ~= "" and not vim.list_contains(SCOPES, scope) then
        return text.warn("accept takes hunk, file or all")
      end
      review.decide(scope ~= "" and scope or "hunk", name, reason)
    end,
  }
end

local function plain(action, ...)
  local arguments = { ... }
  return {
    run = function()
      action(unpack(arguments))
    end,
  }
end

local COMMANDS = {
  toggle = { run = toggle },
  open = plain(panels.focus),
  close = plain(panels.close),
  send = { run = sender(false) },
  steer = { run = sender(true) },
  add = { run = add, words = SOURCES },
  cancel = in_session(function(chat)
    server.notify("acp/session/cancel", { sessionId = chat.id })
  end),
  answer = { run = review.answer },
  next = plain(review.jump, 1),
  prev = plain(review.jump, -1),
  accept = verdict("accept"),
  reject = verdict("reject"),
  edit = plain(review.edit),
  comment = { run = review.comment },
  changes = in_session(review.walk, { "all" }),
  tasks = plain(require("baton.tasks.list").open),
  alert = plain(require("baton.tasks.alerts").open),
  review = plain(require("baton.review.quickfix").open),
  diff = plain(require("baton.review.diff").open),
  new = {
    run = function(title)
      local chat = sessions.new()
      chats.connect(chat, function(err)
        return not err and title ~= "" and sessions.rename(chat, title)
      end)
      panels.focus()
    end,
  },
  sessions = {
    run = function(query, call)
      sessions.pick(query, call.bang)
    end,
  },
  rename = in_session(sessions.rename),
  pin = in_session(function(chat, _, call)
    server.ask("acp/_baton/pin", { sessionId = chat.id, pinned = not call.bang })
  end),
  model = option("model"),
  mode = option("mode"),
  terminal = in_session(require("baton.terminal").resume),
  setup = plain(sessions.set_up),
  restart = plain(sessions.restart),
}

function M.run(call)
  local name, argument = first_word(call.args)
  local command = COMMANDS[name ~= "" and name or "toggle"]
  if not command then
    return text.warn(("there is no subcommand `%s`; `:Baton send TEXT` sends a prompt"):format(name))
  end
  command.run(argument, call)
end

--- `line` is the command line up to the cursor.
function M.complete(line)
  local typed = vim.split(line:match("B%a*!?%s+(.*)$") or "", "%s+")
  local words = #typed == 1 and vim.tbl_keys(COMMANDS)
    or #typed == 2 and (COMMANDS[typed[1]] or {}).words
    or {}
  local matches = vim.tbl_filter(function(word)
    return vim.startswith(word, typed[#typed])
  end, type(words) == "function" and words() or words)
  table.sort(matches)
  return matches
end

return M
