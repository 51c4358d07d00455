-- Finding a window for the user's files, which never open inside the panel.
local api = vim.api

local M = {}

local function is_for_files(win)
  return win ~= 0
    and api.nvim_win_get_config(win).relative == ""
    and vim.bo[api.nvim_win_get_buf(win)].buftype == ""
    and not vim.wo[win].winfixbuf
end

--- The window in which the user last worked on a file, if this tab has one.
function M.find()
  local wins = api.nvim_tabpage_list_wins(0)
  local remembered = vim.list_contains(wins, vim.t.baton_file_window) and vim.t.baton_file_window or 0
  local likely = { api.nvim_get_current_win(), remembered, vim.fn.win_getid(vim.fn.winnr("#")) }
  return vim.iter(vim.list_extend(likely, wins)):find(is_for_files)
end

function M.remember()
  if is_for_files(api.nvim_get_current_win()) then
    vim.t.baton_file_window = api.nvim_get_current_win()
  end
end

function M.create()
  local side = require("baton.config").get().side == "right" and "left" or "right"
  return api.nvim_open_win(api.nvim_create_buf(true, false), false, { split = side, win = -1 })
end

--- Go to a line (from 1) of a file. The path is never part of a command line, so no name is special.
function M.open(path, line)
  local buf = vim.fn.bufadd(vim.fn.fnamemodify(path, ":."))
  local showing = vim.fn.bufwinid(buf)
  api.nvim_set_current_win(showing ~= -1 and showing or M.find() or M.create())
  vim.cmd("normal! m'")
  vim.bo[buf].buflisted = true
  if api.nvim_get_current_buf() ~= buf then
    vim.cmd("hide buffer " .. buf)
  end
  if line then
    api.nvim_win_set_cursor(0, { math.max(1, math.min(line, api.nvim_buf_line_count(buf))), 0 })
    vim.cmd("normal! ^zvzz")
  end
end

--- Virtual lines above a buffer's first are out of view unless scrolled to.
function M.show_lines_above_first(win)
  api.nvim_win_call(win, function()
    local fill = api.nvim_win_text_height(0, { start_row = 0, end_row = 0 }).fill
    if
      fill > 0
      and vim.fn.line("w0") == 1
      and vim.fn.winline() + fill - vim.fn.winsaveview().topfill <= vim.fn.winheight(0)
    then
      vim.fn.winrestview({ topfill = fill })
    end
  end)
end

--- Put the cursor on `line`, and centre the `rows` that begin there or, with `above`, end there.
function M.reveal(line, rows, above)
  api.nvim_win_set_cursor(0, { line, 0 })
  vim.cmd("normal! ^zv")
  local top, spare = line, (vim.fn.winheight(0) - rows) / 2
  while top > 1 and api.nvim_win_text_height(0, { start_row = top - 2, end_row = line - 2 }).all <= spare do
    top = top - 1
  end
  vim.fn.winrestview({ topline = top, topfill = above and top == line and rows - 1 or 0 })
end

--- A buffer of the plugin's own. It reads no modelines.
function M.scratch(kind, name)
  local buf = api.nvim_create_buf(false, true)
  api.nvim_buf_set_name(buf, ("baton://%s/%s"):format(kind, name or buf))
  vim.b[buf].baton = true
  return buf
end

return M
