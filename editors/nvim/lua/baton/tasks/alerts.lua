-- Being called: the server is told where the user is looking, and says when a session needs them.
local api = vim.api
local server = require("baton.server")
local text = require("baton.text")

local M = {}

local focused = nil -- unknown in a terminal that does not report it
local reported = nil

--- The session of the last alert, for `:Baton alert`.
local latest = nil

local function report()
  local panels = package.loaded["baton.panel"]
  local chat = panels and panels.is_open() and panels.current().chat
  local now = { focused = focused, sessionIds = { chat and chat.connected and chat.id or nil } }
  if focused ~= nil and not vim.deep_equal(now, reported) then
    reported = now
    server.notify("baton/focus", now)
  end
end

--- A new server knows nothing yet.
function M.report_anew()
  reported = nil
  report()
end

function M.knows_focus()
  return focused ~= nil
end

--- On one line, since a longer message would stop a user who is typing at a hit-enter prompt.
function M.show(alert)
  latest = alert
  local how = " (:Baton alert)"
  local message = text.shorten("Baton: " .. alert.message, vim.v.echospace - #how) .. how
  vim.notify(message, vim.log.levels[alert.state == "failed" and "WARN" or "INFO"])
end

function M.open()
  if not latest then
    return text.inform("no session has called; `:Baton tasks` lists them all")
  end
  require("baton.tasks.actions")[latest.state == "ready" and "review" or "open"](latest)
end

local group = api.nvim_create_augroup("baton.alerts", {})
api.nvim_create_autocmd({ "FocusGained", "FocusLost" }, {
  group = group,
  callback = function(event)
    focused = event.event == "FocusGained"
    report()
  end,
})
api.nvim_create_autocmd({ "TabEnter", "WinClosed" }, { group = group, callback = vim.schedule_wrap(report) })
api.nvim_create_autocmd("User", { group = group, pattern = "BatonChanged", callback = report })

return M
