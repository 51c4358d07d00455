-- Choosing, changing and mending a panel's session.
local chats = require("baton.chats")
local panels = require("baton.panel")
local server = require("baton.server")
local text = require("baton.text")

local M = {}

local MARKS = { running = "● ", waiting = "? " }
local AGES = { { 86400, "d" }, { 3600, "h" }, { 60, "min" } }

--- `choices` are {name, action}.
function M.choose(title, choices)
  vim.ui.select(choices, {
    prompt = text.one_line(title),
    kind = "baton",
    format_item = function(choice)
      return text.one_line(choice.name)
    end,
  }, function(choice)
    if choice then
      choice.action()
    end
  end)
end

function M.open_tab(root)
  vim.cmd.tabnew()
  vim.cmd.tcd({ root, magic = { file = false, bar = false }, mods = { silent = true } })
end

local function offer_other_workspace(panel, id, root)
  M.choose(("That session works in %s"):format(text.relative(root)), {
    {
      name = "Open that folder in a new tab",
      action = function()
        M.open_tab(root)
        panels.open(chats.find(id) or chats.create(root, id))
      end,
    },
    {
      name = "Move the session here",
      action = function()
        M.switch(panel, id, true)
      end,
    },
  })
end

--- The panel keeps its session until the other has loaded.
function M.switch(panel, id, repin)
  local chat = chats.find(id) or chats.create(vim.fn.getcwd(-1, 0), id)
  chats.connect(chat, function(err)
    local root = err and vim.tbl_get(err, "data", "root")
    if root then
      vim.schedule(function()
        offer_other_workspace(panel, id, root)
      end)
    elseif err then
      text.warn(err.message)
    else
      panels.show(panel, chat)
    end
  end, repin)
end

function M.new()
  local chat = chats.create(vim.fn.getcwd(-1, 0))
  chats.connect(chat)
  panels.show(panels.open(chat), chat)
  return chat
end

local function age(time)
  for _, unit in ipairs(AGES) do
    if os.time() - time >= unit[1] then
      return ("%d %s ago"):format(math.floor((os.time() - time) / unit[1]), unit[2])
    end
  end
  return "just now"
end

local function describe(session, everywhere)
  local facts =
    { age(session.updatedAt), ({ acp = "editor", cli = "terminal" })[session.source] or session.source }
  facts[#facts + 1] = session.draftFiles > 0 and "draft" or nil
  facts[#facts + 1] = session.pinned and "pinned" or nil
  facts[#facts + 1] = everywhere and text.relative(session.root) or nil
  facts[#facts + 1] = session.excerpt ~= "" and text.shorten(session.excerpt, 60) or nil
  local title = text.shorten(session.title ~= "" and session.title or session.preview, 50)
  return ("%s%s  (%s)"):format(MARKS[session.state] or "", title, table.concat(facts, " · "))
end

--- The sessions of this workspace or of all, perhaps only those whose text matches `query`.
function M.pick(query, everywhere)
  local cwd = not everywhere and vim.fn.getcwd(-1, 0) or nil
  server.start(vim.fn.getcwd(-1, 0))
  server.ask("acp/_baton/sessions", { cwd = cwd, query = query }, function(result)
    local choices = vim.tbl_map(function(session)
      return {
        name = describe(session, everywhere),
        action = function()
          M.switch(panels.open(), session.sessionId)
        end,
      }
    end, result.sessions)
    table.insert(choices, {
      name = "Search…",
      action = function()
        vim.ui.input({ prompt = "Search sessions: " }, function(words)
          return words and M.pick(words, everywhere)
        end)
      end,
    })
    choices[#choices + 1] = cwd
      and {
        name = "All workspaces…",
        action = function()
          M.pick(query, true)
        end,
      }
    local found = text.plural(#result.sessions, "session")
    M.choose(query ~= "" and ("%s with “%s”"):format(found, query) or found, choices)
  end)
end

--- Run `action(chat)` once this tab's session is open.
function M.with_chat(action)
  local chat = panels.get().chat
  chats.connect(chat, function(err)
    if err then
      return text.warn(err.message)
    end
    action(chat)
  end)
end

function M.rename(chat, title)
  local function rename(given)
    if given and given ~= "" then
      server.ask("acp/session/set_title", { sessionId = chat.id, title = given })
    end
  end
  if title ~= "" then
    return rename(title)
  end
  vim.ui.input({ prompt = "Title: ", default = chat.status.title }, rename)
end

--- The server's list for "model", "mode" or "role".
function M.option(chat, id)
  return vim.iter(chat.options):find(function(option)
    return option.id == id
  end) or { options = {} }
end

function M.set_option(chat, id, value)
  if value ~= "" then
    return server.ask("acp/session/set_config_option", { sessionId = chat.id, configId = id, value = value })
  end
  local option = M.option(chat, id)
  local choices = vim.tbl_map(function(choice)
    local about = choice.description and ": " .. choice.description or ""
    return {
      name = choice.value .. (choice.value == option.currentValue and " (current)" or "") .. about,
      action = function()
        M.set_option(chat, id, choice.value)
      end,
    }
  end, option.options)
  M.choose(option.name or id, choices)
end

local function reconnect()
  for _, chat in ipairs(chats.all()) do
    chat.problem = nil
    chats.connect(chat)
  end
  chats.changed()
end

function M.restart()
  server.stop()
  server.start(vim.fn.getcwd(-1, 0))
  reconnect()
  require("baton.tasks.list").fetch()
end

function M.set_up()
  require("baton.terminal").run({ "setup" }, vim.fn.getcwd(), reconnect)
end

--- What the user can do about `chat.problem`.
function M.remedies(chat)
  local kind = vim.tbl_get(chat.problem, "data", "kind")
  if kind == "auth" then
    return { { name = "Set up a model now", action = M.set_up } }
  elseif kind == "stopped" then
    return { { name = "Start the server", action = M.restart } }
  elseif chat.id and vim.fn.isdirectory(chat.root) == 0 then
    local here = vim.fn.getcwd(-1, 0)
    local function move()
      chat.cwd = here
      chats.connect(chat, nil, true)
    end
    return { { name = "Move the session to " .. text.relative(here), action = move } }
  end
  return { { name = "Try again", action = reconnect }, { name = "Start a new session", action = M.new } }
end

return M
