-- Answers to approvals. The server decides what comes of them.
local server = require("baton.server")
local text = require("baton.text")

local M = {}

local function report(result)
  for _, item in ipairs(result.items) do
    if item.status == "conflict" or item.status == "failed" then
      return text.warn("not applied: " .. item.detail)
    end
  end
end

local function answer(params)
  server.ask("acp/_baton/answer", params, report)
end

local function with_reason(action)
  vim.ui.input({ prompt = "Reason: " }, function(reason)
    if reason then
      action(reason)
    end
  end)
end

--- Accept or reject items, each an {approvalId, number}.
function M.decide(items, option, reason)
  local numbers = {}
  for _, item in ipairs(items) do
    numbers[item.approvalId] = vim.list_extend(numbers[item.approvalId] or {}, { item.number })
  end
  for id, some in pairs(numbers) do
    answer({ approvalId = id, option = option, items = some, reason = reason })
  end
end

function M.reject_items_with_reason(items)
  if #items > 0 then
    with_reason(function(reason)
      M.decide(items, "reject", reason)
    end)
  end
end

function M.accept(approval)
  answer({ approvalId = approval.id, option = "accept" })
end

function M.reject(approval, reason)
  answer({ approvalId = approval.id, option = "reject", reason = reason })
end

function M.reject_with_reason(approval)
  with_reason(function(reason)
    M.reject(approval, reason)
  end)
end

--- The approval's options as {name, action}.
function M.choices(approval)
  local several = approval.byHunk and #require("baton.review.waiting").items(approval) > 1
  return vim.tbl_map(function(option)
    return {
      name = option.name .. (several and (option.id == "accept" or option.id == "reject") and " all" or ""),
      action = function()
        answer({ approvalId = approval.id, option = option.id })
      end,
    }
  end, approval.options)
end

return M
