-- The choice, when Neovim quits, to let its running turns go on in the background.
local server = require("baton.server")
local text = require("baton.text")

local M = {}

local ANSWER_WAIT_MS, HANDOVER_WAIT_MS = 3000, 60000

--- Neovim does not tell its quit events of a `!`.
local function is_forced()
  return vim.fn.histget(":"):find("^%s*[qwx]%a*!%s*$") ~= nil
end

local function wants_to_keep(running)
  local setting = require("baton.config").get().on_quit
  if setting ~= "ask" or is_forced() or #vim.api.nvim_list_uis() == 0 then
    return setting == "keep"
  end
  local question = ("Baton is working on %s."):format(text.plural(#running, "turn"))
  return vim.fn.confirm(question, "&Keep it running in the background\n&Stop it") == 1
end

--- A turn that another surface follows goes on there, so the server says which ones would be cut off.
local function turns_at_risk()
  local is_any_running = vim.iter(require("baton.chats").all()):any(function(chat)
    return chat.status.state == "running"
  end)
  if not is_any_running then
    return {}
  end
  local ids = nil
  server.request("baton/quitting", vim.empty_dict(), function(err, result)
    ids = err and {} or result.sessionIds
  end)
  vim.wait(ANSWER_WAIT_MS, function()
    return ids ~= nil
  end, 10)
  return ids or {}
end

function M.offer()
  local running = turns_at_risk()
  if #running == 0 or not wants_to_keep(running) then
    return
  end
  local left, failure = #running, nil
  for _, id in ipairs(running) do
    server.request("acp/_baton/task", { sessionId = id, action = "continue" }, function(err)
      left, failure = left - 1, failure or err
    end)
  end
  vim.wait(HANDOVER_WAIT_MS, function()
    return left == 0
  end, 10)
  if failure then
    vim.fn.confirm(text.one_line(failure.message)) -- a message would go with the screen
  end
end

return M
