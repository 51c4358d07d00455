-- The keys of the panel's two buffers.
local answers = require("baton.review.answers")
local keys = require("baton.keys")
local panel = require("baton.panel")
local text = require("baton.text")
local view = require("baton.view")
local waiting = require("baton.review.waiting")

local M = {}

local function row_at_cursor()
  return vim.bo.filetype == "baton" and view.row_at(panel.get().chat, vim.fn.line(".")) or {}
end

--- A path in the text under the cursor, such as `src/cart.py:12`.
local function written_target()
  local name = vim.fn.expand("<cfile>")
  local path = vim.fn.isabsolutepath(name) == 1 and name or vim.fs.joinpath(panel.get().chat.root, name)
  local line = vim.fn.expand("<cWORD>"):match(vim.pesc(name) .. "[:#]L?(%d+)")
  return vim.fn.filereadable(path) == 1 and { path = path, line = tonumber(line) } or nil
end

local function go_to_file()
  local target = row_at_cursor().target or written_target()
  if not target then
    text.warn("there is no file under the cursor")
  elseif target.waits then
    require("baton.review").go_to(vim.iter((require("baton.review.stops").list())):find(function(stop)
      return stop.path == target.path
    end) or target)
  else
    require("baton.windows").open(target.path, target.line)
  end
end

local function activate()
  local row = row_at_cursor()
  if row.action then
    row.action()
  elseif vim.fn.foldlevel(".") > 0 then
    vim.cmd("normal! za")
  elseif row.target or written_target() then
    go_to_file()
  end
end

local function to_prompt(step)
  return function()
    vim.fn.search("^❯ ", step > 0 and "sW" or "bsW")
  end
end

--- Acts on the approval under the cursor, else on the first.
local function on_approval(action)
  return function()
    local approval = row_at_cursor().approval or waiting.for_chat(panel.get().chat)[1]
    if approval then
      action(approval)
    else
      text.inform("nothing is waiting")
    end
  end
end

local function map(buf, key, action, about)
  vim.keymap.set("n", key, action, { buffer = buf, desc = "Baton: " .. about })
end

local function shared(buf)
  keys.map(buf, "n", "cancel", "<Cmd>Baton cancel<CR>")
  keys.map(buf, "n", "next", "<Cmd>Baton next<CR>")
  keys.map(buf, "n", "prev", "<Cmd>Baton prev<CR>")
  keys.map(buf, "n", "changes", "<Cmd>Baton changes<CR>")
  keys.map(buf, "n", "diff", function()
    require("baton.review.diff").open((row_at_cursor().target or {}).path)
  end)
  keys.map(buf, "n", "accept", on_approval(answers.accept))
  keys.map(buf, "n", "reject", on_approval(answers.reject))
  keys.map(buf, "n", "reject_with_reason", on_approval(answers.reject_with_reason))
  for number = 1, 9 do
    keys.map(buf, "n", "choose", ("<Cmd>Baton answer %d<CR>"):format(number), tostring(number))
  end
  map(buf, "g?", "<Cmd>help baton-keys<CR>", "show the keys")
end

function M.transcript(buf)
  shared(buf)
  map(buf, "<CR>", activate, "choose, unfold or open")
  map(buf, "gf", go_to_file, "open this file")
  map(buf, "]]", to_prompt(1), "next prompt")
  map(buf, "[[", to_prompt(-1), "previous prompt")
  map(buf, "q", panel.close, "close the panel")
  for _, key in ipairs({ "i", "a", "o", "I", "A" }) do
    map(buf, key, panel.focus, "write a prompt")
  end
end

function M.input(buf)
  shared(buf)
  map(buf, "<CR>", "<Cmd>Baton send<CR>", "send")
  keys.map(buf, { "n", "i" }, "send", "<Cmd>Baton send<CR>")
  keys.map(buf, { "n", "i" }, "steer", "<Cmd>Baton steer<CR>")
  for key, step in pairs({ ["<C-p>"] = -1, ["<C-n>"] = 1 }) do
    map(buf, key, function()
      require("baton.input").recall(panel.get(), step)
    end, "recall a prompt")
  end
end

return M
