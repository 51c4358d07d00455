-- The panel's two winbars, and the statusline component.
local keys = require("baton.keys")
local text = require("baton.text")
local waiting = require("baton.review.waiting")

local M = {}

local NEARLY_FULL = 80 -- percent of the context
local STATES = { running = "BatonRunning", waiting = "BatonWarning", stopped = "BatonError" }

local function item(group, words)
  return ("%%#%s#%s%%*"):format(group, text.for_bar(words))
end

function M.transcript(chat, width)
  local status = chat.status
  local percent = (status.size or 0) > 0 and math.floor(100 * status.used / status.size + 0.5)
  local used = percent and (" · %d%%"):format(percent) or ""
  local model = text.shorten(text.string(status.model):match("[^/]*$"), math.floor(width / 3))
  local settings = status.mode and model .. " · " .. status.mode or ""
  local room = width - vim.api.nvim_strwidth(settings .. used) - 6
  local title = text.string(status.title) ~= "" and status.title or "Baton"
  local spent = text.string(status.usage and status.usage.brief)
  if spent ~= "" and room - #spent - 3 >= math.min(vim.api.nvim_strwidth(title), 16) then
    used, room = used .. " · " .. spent, room - #spent - 3
  end
  return table.concat({
    item(STATES[status.state] or "BatonMuted", " ● "),
    item("BatonTitle", text.shorten(title, math.max(room, 8))),
    "%<%= ",
    item("BatonMuted", settings),
    item(percent and percent >= NEARLY_FULL and "BatonWarning" or "BatonMuted", used .. " "),
  })
end

function M.input(panel)
  local status, labels = panel.chat.status, {}
  for _, attachment in ipairs(panel.attachments) do
    table.insert(labels, "@" .. attachment.label)
  end
  local hints = { { "send", "send" } }
  if waiting.question(panel.chat) then
    hints = { { "send", "answer" } }
  elseif
    status.state == "running" or (status.state == "waiting" and not (status.approvals[1] or {}).isApplied)
  then
    hints = { { "send", "queue" }, { "steer", "steer" } }
  end
  local left = #labels > 0 and item("BatonPath", table.concat(labels, " ")) or item("BatonMuted", "Prompt")
  return " %<" .. left .. "%= " .. item("BatonMuted", keys.hint(hints) .. " ")
end

function M.statusline()
  local panel = require("baton.panel").current()
  local count = waiting.count(panel and panel.chat)
  if require("baton.server").failure then
    return "Baton: stopped"
  elseif count > 0 then
    return ("Baton: %d waiting"):format(count)
  elseif panel and panel.chat.status.mode then
    return "Baton: " .. (panel.chat.status.state == "running" and "working" or panel.chat.status.mode)
  end
  return ""
end

return M
