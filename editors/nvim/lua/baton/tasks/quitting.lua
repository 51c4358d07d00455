-- The choice, when Neovim quits, to let its running turns go on in the background.
local server = require("baton.server")
local text = require("baton.text")

local M = {}

local HANDOVER_WAIT_MS = 60000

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

function M.offer()
  local running = vim.tbl_filter(function(chat)
    return #chat.sent > 0 and chat.status.state == "running"
  end, require("baton.chats").all())
  if #running == 0 or not wants_to_keep(running) then
    return
  end
  local left, failure = #running, nil
  for _, chat in ipairs(running) do
    server.request("acp/_baton/task", { sessionId = chat.id, action = "continue" }, function(err)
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
