-- Slash commands and @files in the draft, in Neovim's own completion menu.
local api = vim.api
local server = require("baton.server")
local text = require("baton.text")

local M = {}

--- The `/command` or `@file` that ends at the cursor, and its column from 1.
local function word_at_cursor()
  local line, column = unpack(api.nvim_win_get_cursor(0))
  local before = api.nvim_get_current_line():sub(1, column)
  local word = line == 1 and before:match("^/[%w:._-]*$") or (" " .. before):match("%s(@%S*)$")
  return word, word and column - #word + 1
end

local function command_items(chat, word)
  local items = {}
  for _, command in ipairs(chat.commands) do
    if vim.startswith(command.name, word:sub(2):lower()) then
      local hint = text.one_line(vim.tbl_get(command, "input", "hint"))
      table.insert(items, {
        word = "/" .. command.name,
        menu = text.shorten(command.description, 36),
        info = hint ~= "" and ("/%s %s"):format(command.name, hint) or "",
        equal = 1,
      })
    end
  end
  return items
end

local function file_item(path)
  return {
    word = path:find("%s") and '@"' .. path .. '"' or "@" .. path,
    abbr = text.one_line(path),
    equal = 1,
  }
end

function M.attach(buf, panel)
  local asked

  local function is_choosing()
    return vim.fn.pumvisible() == 1 and vim.fn.complete_info({ "selected" }).selected ~= -1
  end

  local function offer(word, items)
    local now, column = word_at_cursor()
    local typing = api.nvim_get_current_buf() == buf and api.nvim_get_mode().mode:find("^i")
    if typing and now == word and not is_choosing() then
      vim.fn.complete(column, items)
    end
  end

  local function on_change()
    local word = word_at_cursor()
    local is_new = word ~= asked
    asked = word
    if not word or not is_new or is_choosing() then
      return
    elseif word:sub(1, 1) == "/" then
      return offer(word, command_items(panel.chat, word))
    end
    local params = { cwd = panel.chat.root, query = word:sub(2), sessionId = panel.chat.id }
    server.request("acp/_baton/files", params, function(err, result)
      offer(word, err and {} or vim.tbl_map(file_item, result.paths))
    end)
  end

  vim.bo[buf].completeopt = "menuone,noselect,popup"
  vim.b[buf].completion = false -- blink.cmp would open a second menu
  api.nvim_create_autocmd({ "TextChangedI", "TextChangedP" }, { buffer = buf, callback = on_change })
  vim.keymap.set("i", "<Tab>", function()
    return vim.fn.pumvisible() == 1 and "<C-n>" or "<Tab>"
  end, { buffer = buf, expr = true, desc = "Baton: next completion" })
end

return M
