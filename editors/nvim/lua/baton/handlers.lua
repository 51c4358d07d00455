-- Everything that the server sends, and who takes it.
local alerts = require("baton.tasks.alerts")
local chats = require("baton.chats")
local documents = require("baton.documents")
local inline = require("baton.review.inline")
local moves = require("baton.review.moves")
local server = require("baton.server")
local text = require("baton.text")
local waiting = require("baton.review.waiting")

local M = {}

local due = nil -- the set of files to redraw

local function redraw()
  local paths = due
  due = nil
  inline.refresh(paths)
  require("baton.review.whole_files").refresh()
  require("baton.review.keys").refresh()
  require("baton.review.quickfix").refresh()
  require("baton.review.diff").refresh()
  chats.changed()
end

--- A large review comes as a message for each file, and is drawn once.
local function review_changed(path)
  if not due then
    due = {}
    vim.schedule(redraw)
  end
  if path then
    due[path] = true
  end
end

--- The server calls a user who is elsewhere. This is for one who has closed the panel, if it cannot know.
local function announce(approval)
  local is_unseen = not (alerts.knows_focus() or require("baton.panel").is_open())
  if approval and chats.find(approval.sessionId) and is_unseen then
    local how = approval.body == "diff" and ":Baton review" or ":Baton answer"
    text.inform(("waiting: %s (%s)"):format(text.shorten(approval.title, 30), how))
  end
end

--- On one line, since a longer message would stop a user who is typing at a hit-enter prompt.
local function show_message(params)
  local is_warning = params.type <= vim.lsp.protocol.MessageType.Warning
  vim.notify(text.shorten(params.message, vim.v.echospace), vim.log.levels[is_warning and "WARN" or "INFO"])
end

local NOTIFICATIONS = {
  ["acp/session/update"] = function(params)
    local planned = vim.tbl_get(params.update, "_meta", "baton", "moves") -- in some modes a move never waits
    if planned or params.update.status == "completed" then
      moves.expect(planned or {})
    end
    chats.on_update(params)
  end,
  ["acp/_baton/status"] = chats.on_status,
  ["acp/_baton/sessions_changed"] = function() end, -- the picker asks afresh each time
  ["acp/_baton/tasks_changed"] = function(params)
    require("baton.tasks.list").show(params.tasks)
  end,
  ["window/showMessage"] = show_message,
  ["baton/alert"] = alerts.show,
  ["baton/hunks"] = function(params)
    review_changed(waiting.set_hunks(params.uri, params.hunks))
  end,
  ["baton/waiting"] = function(params)
    announce(waiting.set_approvals(params.approvals)[1])
    moves.expect(moves.of(params.approvals))
    review_changed()
  end,
}

local REQUESTS = {
  ["baton/save"] = documents.save,
  ["baton/diagnostics"] = documents.diagnostics,
  ["workspace/applyEdit"] = documents.apply,
}

M.methods = {}
for method, take in pairs(NOTIFICATIONS) do
  M.methods[method] = function(_, params, context)
    if server.is_current(context.client_id) then
      take(params)
    end
  end
end
for method, answer in pairs(REQUESTS) do
  M.methods[method] = function(_, params, context)
    return answer(params, context)
  end
end

--- Hunks come as diagnostics too, but are drawn in place. What is left is the findings of `/review`.
M.methods["textDocument/publishDiagnostics"] = function(err, params, context)
  params.diagnostics = vim.tbl_filter(function(diagnostic)
    return diagnostic.severity ~= vim.lsp.protocol.DiagnosticSeverity.Information
  end, params.diagnostics)
  vim.lsp.diagnostic.on_publish_diagnostics(err, params, context)
end

function M.stopped(why, on_purpose)
  waiting.clear()
  inline.refresh()
  chats.disconnect(why)
  review_changed()
  if not on_purpose and vim.v.exiting == vim.NIL and not require("baton.panel").is_open() then
    text.warn(why.message)
  end
end

return M
