-- A file beside what it would become, in a tab of its own that closes once nothing of the file waits.
local api = vim.api
local keys = require("baton.keys")
local server = require("baton.server")
local text = require("baton.text")
local waiting = require("baton.review.waiting")

local M = {}

--- The open diff: its `path`, the `before` and `after` buffers, and the tab that the user came `from`.
local shown = nil

function M.close()
  local closing = shown
  shown = nil
  if closing then
    local inside = vim.b.baton_diff
    for _, buf in ipairs({ closing.before, closing.after }) do
      if api.nvim_buf_is_valid(buf) then
        api.nvim_buf_delete(buf, { force = true })
      end
    end
    if inside and api.nvim_tabpage_is_valid(closing.from) then
      api.nvim_set_current_tabpage(closing.from)
    end
  end
end

local function fill(buf, content)
  local lines = text.lines(text.string(content))
  if api.nvim_buf_is_loaded(buf) and not vim.deep_equal(lines, api.nvim_buf_get_lines(buf, 0, -1, false)) then
    vim.bo[buf].modifiable = true
    api.nvim_buf_set_lines(buf, 0, -1, false, lines)
    vim.bo[buf].modifiable = false
  end
end

local function side(path, name, content)
  local buf = require("baton.windows").scratch(name, text.one_line(vim.fs.basename(path)))
  fill(buf, content)
  vim.b[buf].baton_diff, vim.bo[buf].bufhidden, vim.bo[buf].modifiable = path, "wipe", false
  -- Colours without a 'filetype', which would start language servers on text that is not yet accepted.
  local filetype = vim.filetype.match({ filename = path }) or ""
  if not pcall(vim.treesitter.start, buf, vim.treesitter.language.get_lang(filetype) or filetype) then
    vim.bo[buf].syntax = filetype
  end
  for key, verdict in pairs({
    accept = "accept",
    accept_file = "accept",
    reject = "reject",
    reject_file = "reject",
  }) do
    keys.map(buf, "n", key, ("<Cmd>Baton %s file<CR>"):format(verdict))
  end
  keys.map(buf, "n", "reject_with_reason", function()
    require("baton.review.answers").reject_items_with_reason(waiting.changes(path))
  end)
  keys.map(buf, "n", "edit", "<Cmd>Baton edit<CR>")
  keys.map(buf, "n", "comment", "<Cmd>Baton comment<CR>")
  keys.map(buf, "n", "next", "<Cmd>Baton next<CR>")
  keys.map(buf, "n", "prev", "<Cmd>Baton prev<CR>")
  vim.keymap.set("n", "q", M.close, { buffer = buf, desc = "Baton: close the diff" })
  return buf
end

local function move_of(path)
  return vim.iter(waiting.changes(path)):find(function(change)
    return change.type == "move"
  end)
end

local function dress(title, hint)
  vim.cmd.diffthis()
  vim.wo[0][0].foldenable = not move_of(shown.path) -- or a file that only moves would be one fold
  vim.wo[0][0].winbar = (" %%<%s%%=%%#BatonMuted#%s "):format(text.for_bar(title), text.for_bar(hint))
end

local function show(path, preview, line)
  M.close()
  shown = { path = path, from = api.nvim_get_current_tabpage() }
  shown.before, shown.after = side(path, "now", preview.before), side(path, "proposed", preview.after)
  vim.cmd("tab sbuffer " .. shown.before)
  dress(text.relative(path, vim.fn.getcwd()), "")
  api.nvim_win_set_cursor(0, { math.min(line, vim.fn.line("$")), 0 })
  api.nvim_open_win(shown.after, true, { split = "right" })
  local words = (waiting.changes(path)[1] or {}).applied and { "Before Baton", "keep file", "revert file" }
    or { "Proposed", "accept file", "reject file" }
  local move = move_of(path)
  dress(
    move and require("baton.review.whole_files").fate(move) or words[1],
    keys.hint({ { "accept", words[2] }, { "reject", words[3] }, { "next", "next" } }) .. " · q close"
  )
  if line > 1 then
    vim.cmd("wincmd p | execute 'normal! zz' | wincmd p") -- a move brings the other side to the same place
  end
end

local function with_preview(path, action)
  server.ask("baton/preview", { uri = vim.uri_from_fname(path) }, function(preview)
    if preview.before == preview.after and not move_of(path) then -- a change of mode, or of bytes that are no text
      preview.before, preview.after =
        "", vim.iter(waiting.changes(path)):fold("", function(all, change)
          return all .. change.text .. "\n"
        end)
    end
    action(preview)
  end)
end

--- For `path`, else the current file, else the first file with a waiting change.
function M.open(path)
  path = path or require("baton.documents").path_of(0)
  local change = path and waiting.changes(path)[1] or waiting.changes()[1]
  if not change then
    return text.inform("no change waits")
  end
  local line = change.path == require("baton.documents").path_of(0) and vim.fn.line(".") or 1
  with_preview(change.path, function(preview)
    show(change.path, preview, line)
  end)
end

function M.refresh()
  local open = shown
  if open and (#waiting.changes(open.path) == 0 or not api.nvim_buf_is_loaded(open.after)) then
    M.close()
  elseif open then
    with_preview(open.path, function(preview)
      fill(open.before, preview.before)
      fill(open.after, preview.after)
    end)
  end
end

return M
