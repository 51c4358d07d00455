-- This runs at every start, so it only names things. All else loads on first use.
if vim.g.loaded_baton then
  return
end
vim.g.loaded_baton = true

if vim.fn.has("nvim-0.11") == 0 then
  vim.api.nvim_create_user_command("Baton", function()
    vim.notify("Baton needs Neovim 0.11 or later", vim.log.levels.ERROR)
  end, { nargs = "*", range = true, bang = true })
  return
end

vim.api.nvim_create_user_command("Baton", function(call)
  require("baton.commands").run(call)
end, {
  nargs = "*",
  range = true,
  bang = true,
  desc = "Talk to Baton and review its changes",
  complete = function(_, line, position)
    return require("baton.commands").complete(line:sub(1, position))
  end,
})

local function plug(mode, words, keys)
  local name = "<Plug>(baton-" .. words:gsub(" ", "-") .. ")"
  vim.api.nvim_set_keymap(mode, name, keys .. "Baton " .. words .. "<CR>", { noremap = true, silent = true })
end

-- stylua: ignore
for _, words in ipairs({
  "toggle", "open", "new", "sessions", "cancel", "model", "mode", "terminal", "answer",
  "add buffer", "add diagnostics", "add quickfix", "next", "prev", "review", "diff",
  "edit", "comment", "changes", "tasks", "alert",
  "accept hunk", "accept file", "accept all", "reject hunk", "reject file", "reject all",
}) do
  plug("n", words, "<Cmd>")
end
plug("x", "add selection", ":")

local group = vim.api.nvim_create_augroup("baton", {})

local function autostart()
  vim.defer_fn(function() -- after the first screen is drawn
    require("baton.server").autostart()
  end, 50)
  return true -- once
end

if vim.v.vim_did_enter == 1 then -- loaded late, by a plugin manager
  autostart()
else
  vim.api.nvim_create_autocmd({ "BufReadPost", "BufNewFile" }, { group = group, callback = autostart })
end

vim.api.nvim_create_autocmd("SessionLoadPost", {
  group = group,
  pattern = "baton://*",
  callback = vim.schedule_wrap(function()
    require("baton.restore").panels()
  end),
})
