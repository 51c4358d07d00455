-- What can be done from a row of the task list, by the server's names for it.
local panels = require("baton.panel")
local server = require("baton.server")
local sessions = require("baton.sessions")
local text = require("baton.text")
local windows = require("baton.windows")

local M = {}

local function send(task, action, done)
  server.ask("acp/_baton/task", { sessionId = task.sessionId, action = action }, done)
end

function M.open(task)
  local chats, cwd = require("baton.chats"), vim.fn.getcwd(-1, 0)
  local chat = chats.find(task.sessionId) or chats.create(cwd, task.sessionId)
  if not vim.fs.relpath(task.workspace, require("baton.documents").real(cwd)) then
    chat.cwd = task.root
    sessions.open_tab(task.root)
  end
  vim.api.nvim_set_current_win(windows.find() or windows.create())
  chats.connect(chat)
  panels.show(panels.open(chat), chat)
end

function M.review(task)
  M.open(task)
  send(task, "review", function(result)
    require("baton.review").go_to_approval(result.approvalId)
  end)
end

function M.stop(task)
  send(task, "stop")
end

function M.continue(task)
  send(task, "continue")
end

function M.discard(task)
  local question = ("Discard “%s”? Its draft is lost."):format(text.shorten(task.title, 40))
  if vim.fn.confirm(question, "&Yes\n&No", 2) == 1 then
    send(task, "discard")
  end
end

return M
