-- A chat's transcript buffer, kept equal to its entries. Deltas are gathered and drawn a frame at a time.
local api = vim.api
local paint = require("baton.paint")
local rows_of = require("baton.rows").of

local M = {}

local FRAME_MS = 33
local CODE_BUDGET_NS = 2e6 -- for colouring code, before the editor gets its turn again

--- What a chat's buffer shows: `blocks`, each an entry's `rows` from line `top` (from 0), then the footer's.
local function view_of(chat)
  local view = chat.view
  if view and api.nvim_buf_is_loaded(view.buf) then
    return view
  end
  local buf = require("baton.windows").scratch("transcript")
  vim.bo[buf].undolevels, vim.bo[buf].modifiable = -1, false
  vim.bo[buf].formatlistpat = [[^\s*\(\d\+[.)]\|\\\d\|[-*+•❯✓✗●○◐↳·!?]\)\s\+]]
  chat.view = { buf = buf, blocks = {}, footer = { top = 0, rows = { { text = "" } } } }
  return chat.view
end

function M.buffer(chat)
  return view_of(chat).buf
end

--- The rows of the block that holds a line (from 1), and that line's place among them.
local function locate(view, line)
  local low, high = 1, #view.blocks
  while line <= view.footer.top and low < high do
    local middle = math.ceil((low + high) / 2)
    if view.blocks[middle].top < line then
      low = middle
    else
      high = middle - 1
    end
  end
  local block = line > view.footer.top and view.footer or view.blocks[low]
  return block.rows, line - block.top
end

function M.row_at(chat, line)
  local rows, index = locate(view_of(chat), line)
  return rows[index] or {}
end

--- The id of the turn that a line (from 1) belongs to. The footer belongs to none.
function M.turn_at(chat, line)
  local view = view_of(chat)
  local block = line <= view.footer.top
    and vim.iter(view.blocks):rfind(function(each)
      return each.top < line and each.entry.turn ~= nil
    end)
  return block and block.entry.turn or ""
end

local function replace(buf, first, last, rows, from)
  local lines = {}
  for number = from, #rows do
    rows[number].painted, rows[number].coloured = nil, nil
    lines[#lines + 1] = rows[number].text
  end
  paint.clear(buf, first, last)
  api.nvim_buf_set_lines(buf, first, last, false, lines)
end

local function rewrite(buf, block, rows)
  local same = 0
  while rows[same + 1] and rows[same + 1] == block.rows[same + 1] do
    same = same + 1
  end
  if same < #rows or same < #block.rows then
    replace(buf, block.top + same, block.top + #block.rows, rows, same + 1)
  end
  block.rows = rows
end

--- Brings the buffer into line with the entries. Returns the blocks that were written.
local function write(view, entries)
  local written, added, top, end_of_old = {}, {}, 0, nil
  for number, entry in ipairs(entries) do
    local block = view.blocks[number]
    if not block then
      end_of_old = end_of_old or top
      block = { entry = entry, top = top, rows = rows_of(entry, entries[number - 1], view.width) }
      view.blocks[number], written[#written + 1] = block, block
      vim.list_extend(added, block.rows)
    elseif entry.stale or (entry.width and entry.width ~= view.width) then
      block.top, written[#written + 1] = top, block
      rewrite(view.buf, block, rows_of(entry, entries[number - 1], view.width))
    end
    block.top, entry.stale = top, false
    top = top + #block.rows
  end
  if #added > 0 then
    replace(view.buf, end_of_old, end_of_old, added, 1)
  end
  view.footer.top = top
  return written
end

--- Folds are manual because Neovim computes no others while the user is in Insert mode.
local function fold(win, blocks, reading_at)
  local commands = {}
  for _, block in ipairs(blocks) do
    local first, last = block.top + block.entry.gap + 1, block.top + #block.rows
    if block.entry.folded and last > first then
      table.insert(commands, ("%d,%dfold"):format(first, last))
      if reading_at and reading_at >= first and reading_at <= last then
        table.insert(commands, first .. "foldopen")
      end
    end
  end
  if #commands > 0 and vim.wo[win].foldmethod == "manual" then
    api.nvim_win_call(win, function()
      vim.cmd(table.concat(commands, "\n"))
    end)
  end
end

--- A window follows the stream while its cursor is on the last line, or it is idle with that line in view.
local function follows(win, buf)
  local last = api.nvim_buf_line_count(buf)
  if win ~= api.nvim_get_current_win() then
    return api.nvim_win_get_cursor(win)[1] == last or vim.fn.line("w$", win) == last
  end
  return api.nvim_win_get_cursor(win)[1] == last and not api.nvim_get_mode().mode:find("^[vV\22]")
end

local function to_end(win, buf)
  api.nvim_win_call(win, function()
    vim.fn.winrestview({ topline = 1, skipcol = 0 }) -- so that no empty rows stay below a transcript that shrank
  end)
  api.nvim_win_set_cursor(win, { api.nvim_buf_line_count(buf), 0 })
end

local function lines_in_view(win)
  return api.nvim_win_call(win, function()
    local lines, line, last = {}, vim.fn.line("w0"), math.min(vim.fn.line("w$") + 1, vim.fn.line("$"))
    while line <= last do
      lines[#lines + 1] = line
      line = math.max(line, vim.fn.foldclosedend(line)) + 1
    end
    return lines
  end)
end

--- Colours what the chat's windows show.
function M.paint(chat)
  local view, spent = chat.view, 0
  for _, win in ipairs(view and vim.fn.win_findbuf(view.buf) or {}) do
    for _, line in ipairs(lines_in_view(win)) do
      local rows, index = locate(view, line)
      local row = rows[index] or { text = "" }
      paint.row(view.buf, line - 1, row)
      if row.code and not row.coloured then
        if spent < CODE_BUDGET_NS then
          local began = vim.uv.hrtime()
          paint.code(view.buf, line - 1, rows, index)
          spent = spent + vim.uv.hrtime() - began
        else
          M.touch(chat)
        end
      end
    end
  end
end

function M.draw(chat)
  local view = view_of(chat)
  local buf, wins, following = view.buf, vim.fn.win_findbuf(view.buf), {}
  local places = {}
  view.width = wins[1] and api.nvim_win_get_width(wins[1]) - 2 or view.width or vim.o.columns
  for _, win in ipairs(wins) do
    following[win] = follows(win, buf)
    places[win] = not following[win] and api.nvim_win_call(win, vim.fn.winsaveview)
  end
  vim.bo[buf].modifiable = true
  local reloaded = view.transcript ~= chat.transcript
  if reloaded then
    replace(buf, 0, view.footer.top, {}, 1)
    view.transcript, view.blocks = chat.transcript, {}
  end
  local written = write(view, chat.transcript.entries)
  if view.footer.stale or reloaded then
    view.footer.stale = false
    rewrite(buf, view.footer, require("baton.footer").rows(chat))
  end
  vim.bo[buf].modifiable = false
  for _, win in ipairs(wins) do
    if reloaded and places[win] then
      api.nvim_win_call(win, function()
        vim.fn.winrestview(places[win])
      end)
    end
    fold(win, written, not following[win] and api.nvim_win_get_cursor(win)[1])
    if following[win] then
      to_end(win, buf)
    end
  end
  M.paint(chat)
end

--- Draw at the next frame; with `footer`, that too.
function M.touch(chat, footer)
  local view = chat.view
  if not view then
    return
  end
  view.footer.stale = view.footer.stale or footer
  if not view.due then
    view.due = true
    vim.defer_fn(function()
      view.due = false
      if api.nvim_buf_is_loaded(view.buf) then
        M.draw(chat)
      end
    end, FRAME_MS)
  end
end

--- Make a window that has just been given the buffer show its end, with its folds.
function M.enter(chat, win)
  local view = view_of(chat)
  api.nvim_win_call(win, function()
    vim.cmd("normal! zE")
  end)
  fold(win, view.blocks)
  M.follow(chat, win)
end

function M.follow(chat, win)
  local view = view_of(chat)
  to_end(win, view.buf)
  view.footer.stale = true
  M.draw(chat)
end

return M
