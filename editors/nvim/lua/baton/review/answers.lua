-- Answers to approvals. The server decides what comes of them.
local server = require("baton.server")
local text = require("baton.text")
local waiting = require("baton.review.waiting")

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

--- Accepting a conflict as it stands would drop it, so it is left to be settled.
local function without_conflicts(items)
  local conflicts = waiting.conflicts()
  local clean = vim.tbl_filter(function(item)
    return not conflicts[waiting.key(item)]
  end, items)
  if #clean < #items then
    text.warn(("%s left to settle"):format(text.plural(#items - #clean, "conflict")))
  end
  return clean
end

--- Accept or reject items, each an {approvalId, number}.
function M.decide(items, option, reason)
  local numbers = {}
  for _, item in ipairs(option == "accept" and without_conflicts(items) or items) do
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

--- Accept the user's own `version` of an item. `done(err)` follows.
function M.accept_version(item, version, done)
  local params =
    { approvalId = item.approvalId, option = "accept", items = { item.number }, version = version }
  server.request("acp/_baton/answer", params, function(err, result)
    done(err)
    return err or report(result)
  end)
end

--- Have the model do one item again, while the rest keep waiting.
function M.comment(item, words)
  if words == "" then
    return vim.ui.input({ prompt = "Comment: " }, function(typed)
      return typed and typed ~= "" and M.comment(item, typed)
    end)
  end
  local inline, params =
    require("baton.review.inline"), { approvalId = item.approvalId, item = item.number, text = words }
  inline.set_redoing(item, true)
  server.request("acp/_baton/comment", params, function(err, result)
    inline.set_redoing(item, false)
    if err then
      return text.warn(err.message)
    end
    text.inform(result.text)
  end)
end

function M.accept(approval)
  M.decide(
    vim.tbl_map(function(item)
      return { approvalId = approval.id, number = item.number }
    end, waiting.items(approval)),
    "accept"
  )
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
  local several = approval.byHunk and #waiting.items(approval) > 1
  return vim.tbl_map(function(option)
    return {
      name = option.name .. (several and (option.id == "accept" or option.id == "reject") and " all" or ""),
      action = function()
        if option.id == "accept" then
          return M.accept(approval)
        end
        answer({ approvalId = approval.id, option = option.id })
      end,
    }
  end, approval.options)
end

return M
