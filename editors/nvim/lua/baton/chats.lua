-- The sessions that this Neovim has open. A chat is one session with its transcript; panels show chats.
local server = require("baton.server")
local transcript = require("baton.transcript")
local view = require("baton.view")

local M = {}

local open = {}

function M.all()
  return vim.list_slice(open)
end

function M.find(id)
  for _, chat in ipairs(open) do
    if chat.id == id then
      return chat
    end
  end
end

function M.create(cwd, id)
  local chat = {
    cwd = cwd, -- the editor's folder
    root = cwd, -- the session's
    id = id,
    transcript = transcript.new(),
    status = {}, -- as the server last sent it
    commands = {},
    options = {},
    sent = {}, -- prompts that have no reply yet
    choices = {},
  }
  table.insert(open, chat)
  return chat
end

--- Redraw what depends on the state of sessions and approvals.
function M.changed()
  for _, chat in ipairs(open) do
    view.touch(chat, true)
  end
  vim.api.nvim_exec_autocmds("User", { pattern = "BatonChanged", modeline = false })
end

function M.add(chat, entry)
  transcript.add(chat.transcript, entry)
  view.touch(chat, true)
end

function M.on_update(params)
  local chat, update = M.find(params.sessionId), params.update
  if not chat then
    return
  end
  local kind = update.sessionUpdate
  if kind == "available_commands_update" then
    chat.commands = update.availableCommands
  elseif kind == "config_option_update" then
    chat.options = update.configOptions
  elseif chat.replay then
    transcript.take(chat.replay, update)
  else
    transcript.take(chat.transcript, update)
    for _, prompt in ipairs(kind == "user_message_chunk" and chat.sent or {}) do
      prompt.shown = prompt.shown or prompt.text == update.content.text
    end
    view.touch(chat, kind ~= "agent_message_chunk" and kind ~= "agent_thought_chunk")
  end
end

function M.on_status(status)
  local chat = M.find(status.sessionId)
  if not chat then
    return
  end
  if chat.status.state ~= status.state and status.state ~= "running" then
    transcript.settle(chat.transcript)
    require("baton.documents").reload_changed()
  end
  for _, queued in ipairs(status.queue) do
    chat.transcript.steering[queued.id] = queued.steer
  end
  chat.status, chat.root = status, status.root
  M.changed()
end

local function finish(chat, err, result)
  local callbacks, replay = chat.connecting, chat.replay
  chat.connecting, chat.replay, chat.problem, chat.connected = nil, nil, err, not err
  if not err then
    chat.id, chat.options = result.sessionId or chat.id, result.configOptions or {}
    chat.root = vim.tbl_get(result, "_meta", "baton", "root") or chat.cwd
    chat.transcript = replay or chat.transcript -- the old one stays in view until the new one is whole
    server.start(chat.root)
    if chat.view then
      view.draw(chat)
    end
  end
  M.changed()
  for _, callback in ipairs(callbacks) do
    callback(err)
  end
end

local function begin(chat)
  server.request("acp/session/new", { cwd = chat.cwd, mcpServers = {} }, function(err, result)
    finish(chat, err, result)
  end)
end

local function load(chat, repin)
  chat.replay = transcript.new()
  local params =
    { sessionId = chat.id, cwd = chat.cwd, mcpServers = {}, _meta = { baton = { repin = repin } } }
  server.request("acp/session/load", params, function(err, result)
    -- A session that never had a prompt was not stored, and ended with its server.
    if err and vim.tbl_get(err, "data", "kind") == "not_found" and chat.connected == false then
      chat.id, chat.replay = nil, nil
      return begin(chat)
    end
    finish(chat, err, result)
  end)
end

local function resume_latest(chat)
  server.request("acp/_baton/sessions", { cwd = chat.cwd }, function(err, result)
    if err then
      return finish(chat, err)
    end
    local latest
    for _, session in ipairs(result.sessions) do
      latest = (not latest or session.updatedAt > latest.updatedAt) and session or latest
    end
    chat.id, chat.resumes = latest and not M.find(latest.sessionId) and latest.sessionId or nil, false
    if chat.id then
      load(chat, false)
    else
      begin(chat)
    end
  end)
end

--- Open the chat's session on the server, starting that if need be. `done(err)` follows.
function M.connect(chat, done, repin)
  if chat.connecting then
    return table.insert(chat.connecting, done)
  elseif chat.connected and not repin then
    return done and done()
  end
  chat.connecting, chat.problem = { done }, nil
  M.changed()
  server.start(chat.cwd)
  if chat.id then
    load(chat, repin or false)
  elseif chat.resumes then
    resume_latest(chat)
  else
    begin(chat)
  end
end

function M.disconnect(why)
  for _, chat in ipairs(open) do
    chat.connected, chat.problem = false, why
    chat.status = vim.tbl_extend("force", chat.status, { state = "stopped", queue = {}, approvals = {} })
  end
end

--- Closing a session cancels the turns that it started here, so a busy one stays open until it rests.
function M.close_if_idle(chat)
  if chat.connecting or #chat.sent > 0 then
    return
  end
  open = vim.tbl_filter(function(other)
    return other ~= chat
  end, open)
  if chat.connected then
    server.request("acp/session/close", { sessionId = chat.id }, function() end)
  end
  if chat.view and vim.api.nvim_buf_is_valid(chat.view.buf) then
    vim.api.nvim_buf_delete(chat.view.buf, { force = true })
  end
  chat.view = nil
end

return M
