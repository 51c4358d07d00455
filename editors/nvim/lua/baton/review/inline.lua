-- Waiting hunks, drawn over their buffers. Only extmarks are set; the text is never touched.
local api = vim.api
local caption = require("baton.review.caption")
local documents = require("baton.documents")
local keys = require("baton.keys")
local waiting = require("baton.review.waiting")
local windows = require("baton.windows")

local M = {}

local NAMESPACE = api.nvim_create_namespace("baton.review")
local LINE_PRIORITY, WORD_PRIORITY = 190, 191 -- above Tree-sitter and semantic tokens
local DEEPEST_CAPTION = 16 -- columns
local SPARE_ROWS = 6 -- of a window: for the caption, the signs of other pages, and some of the file

--- By buffer: its `places`, the `size` drawn for, a `cache` of looks, and the hunk that was `chosen` by a jump.
--- A place is a `hunk` with its `look`, what its caption is `about`, and the extmarks of its `start` and `block`.
local drawn = {}
local redoing = {} -- the keys of hunks that the model is doing again

local function size_of(buf)
  local width, height = vim.o.columns, vim.o.lines
  for _, win in ipairs(vim.fn.win_findbuf(buf)) do
    local about = vim.fn.getwininfo(win)[1]
    width, height = math.min(width, about.width - about.textoff), math.min(height, about.height)
  end
  return { width = math.max(width, 10), height = math.max(height - SPARE_ROWS, 3) }
end

local function mark(buf, line, column, look)
  look.strict = false
  return api.nvim_buf_set_extmark(buf, NAMESPACE, line, column, look)
end

local function line_of(buf, id)
  return api.nvim_buf_get_extmark_by_id(buf, NAMESPACE, id, {})[1] or 0
end

--- Typing moves hunks far more often than it changes them, so their looks are kept.
local function look_of(buf, state, hunk, cache)
  local width = state.size.width
  local key = table.concat(
    { width, tostring(hunk.applied), #hunk.old, table.concat(hunk.old, "\n"), table.concat(hunk.new, "\n") },
    "\n"
  )
  if not state.cache[key] then
    local removed, added = require("baton.review.words").changed(hunk.old, hunk.new)
    local layout = { width = width, tabstop = vim.bo[buf].tabstop, filetype = vim.bo[buf].filetype }
    layout.background = hunk.applied and "BatonDelete" or "BatonAdd"
    local indent = vim.fn.strdisplaywidth((hunk.new[1] or hunk.old[1] or ""):match("^%s*"))
    state.cache[key] = {
      removed = removed,
      indent = math.min(indent, DEEPEST_CAPTION),
      lines = require("baton.review.proposed").virtual_lines(hunk.new, added, layout),
    }
  end
  cache[key] = state.cache[key]
  return cache[key]
end

local function draw_block(buf, place, line)
  local lines = caption.virtual_lines(place.hunk, place.look.lines, place.about)
  local look = { id = place.block, virt_lines = lines, virt_lines_above = place.above }
  place.block, place.rows = mark(buf, line or line_of(buf, place.block), 0, look), #lines
end

local function draw_present(buf, first, count, words, group)
  mark(buf, first, 0, { end_row = first + count, hl_group = group, hl_eol = true, priority = LINE_PRIORITY })
  for row, spans in pairs(words) do
    for _, span in ipairs(spans) do
      local look = { end_col = span[2], hl_group = group .. "Word", priority = WORD_PRIORITY }
      mark(buf, first + row - 1, span[1], look)
    end
  end
end

--- Whether a window is too short for the lines `first` to `last` (from 1) and the `rows` beneath them.
local function runs_off(win, first, last, rows)
  return win ~= -1
    and first < last
    and api.nvim_win_text_height(win, { start_row = first - 1, end_row = last - 1, start_vcol = 0 }).all
        + rows
      > vim.fn.winheight(win)
end

local function draw_hunk(buf, place)
  local hunk, count = place.hunk, api.nvim_buf_line_count(buf)
  local first = math.min(hunk.line, count - 1)
  if #hunk.old > 0 and not hunk.conflict then
    draw_present(buf, first, #hunk.old, place.look.removed, hunk.applied and "BatonAdd" or "BatonDelete")
  end
  place.above = #hunk.old == 0 and hunk.line < count
  draw_block(buf, place, math.min(hunk.line + math.max(#hunk.old - 1, 0), count - 1))
  place.start = mark(buf, first, 0, {})
  if runs_off(vim.fn.bufwinid(buf), first + 1, math.min(first + #hunk.old, count), place.rows) then
    local sign = ("↓ %d lines, then %d in their place  "):format(#hunk.old, #hunk.new)
    local hint = keys.hint({ { "next", "shows more" } })
    mark(buf, first, 0, { virt_lines = { { { sign, "BatonWarning" }, { hint, "BatonMuted" } } } })
  end
end

--- A buffer's places, each with the `first` and `last` line (from 1) where it is drawn now.
function M.places(buf)
  local places = drawn[buf] and drawn[buf].places or {}
  for _, place in ipairs(places) do
    place.first = line_of(buf, place.start) + 1
    place.last = place.first + math.max(#place.hunk.old - 1, 0)
  end
  return places
end

--- The place that the keys act on. Proposed lines cannot hold the cursor, so right beside a hunk counts too.
function M.at_cursor()
  local buf, line = api.nvim_get_current_buf(), vim.fn.line(".")
  local best, least = nil, 2
  for _, place in ipairs(M.places(buf)) do
    local distance = math.max(place.first - line, line - place.last, 0)
    if distance < least or (distance == 0 and place.key == drawn[buf].chosen) then
      best, least = place, distance
    end
  end
  return best
end

local function set_marked(buf, marked)
  for _, place in ipairs(drawn[buf] and drawn[buf].places or {}) do
    if place.about.marked ~= (place == marked) then
      place.about.marked = place == marked
      draw_block(buf, place)
    end
  end
end

local function follow_cursor(buf)
  if drawn[buf] and buf == api.nvim_get_current_buf() then
    local place = M.at_cursor()
    set_marked(buf, place)
    if place and place.above and place.first == 1 then
      windows.show_lines_above_first(0)
    end
  end
end

local function draw(buf)
  local hunks, state = waiting.hunks(documents.path_of(buf) or ""), drawn[buf]
  if state then
    api.nvim_buf_clear_namespace(buf, NAMESPACE, 0, -1)
  end
  drawn[buf] = #hunks > 0 and (state or { cache = {}, places = {} }) or nil
  state = drawn[buf]
  if not state then
    return
  end
  local cache, pages, shared = {}, {}, waiting.sharing_lines(hunks)
  local named = vim.iter(hunks):any(function(hunk)
    return hunk.sessionId ~= hunks[1].sessionId
  end)
  for _, place in ipairs(state.places) do
    pages[place.key] = place.about.page
  end
  state.places, state.size = {}, size_of(buf)
  for number, hunk in ipairs(hunks) do
    local key, look, height = waiting.key(hunk), look_of(buf, state, hunk, cache), state.size.height
    local about = { number = number, count = #hunks, indent = look.indent, height = height }
    about.page = (pages[key] or 0) * height < #look.lines and pages[key] or 0
    about.marked, about.named, about.shared, about.redoing = false, named, shared[hunk], redoing[key]
    state.places[number] = { key = key, hunk = hunk, look = look, about = about }
    draw_hunk(buf, state.places[number])
  end
  state.cache = cache
  follow_cursor(buf)
  for _, win in ipairs(hunks[1].line == 0 and vim.fn.win_findbuf(buf) or {}) do
    windows.show_lines_above_first(win)
  end
end

--- Redraw the buffers of a set of files, or of all.
function M.refresh(paths)
  for _, buf in ipairs(api.nvim_list_bufs()) do
    if api.nvim_buf_is_loaded(buf) and (not paths or paths[documents.path_of(buf) or ""]) then
      draw(buf)
    end
  end
end

function M.set_redoing(item, is_redoing)
  redoing[waiting.key(item)] = is_redoing or nil
  M.refresh({ [item.path] = true })
end

--- Mark a hunk of the current buffer, and bring a page of it into view.
function M.choose(key, page, from_its_end)
  local buf = api.nvim_get_current_buf()
  for _, place in ipairs(M.places(buf)) do
    if place.key == key then
      drawn[buf].chosen, place.about.page = key, page
      draw_block(buf, place)
      local line = (page > 0 or from_its_end) and place.last or place.first
      windows.reveal(line, place.last - line + 1 + place.rows, place.above)
      return follow_cursor(buf)
    end
  end
end

--- Show more of the marked proposal, if there is more.
function M.turn_page()
  local place = M.at_cursor()
  if place and vim.fn.line(".") < place.last and runs_off(0, place.first, place.last, place.rows) then
    M.choose(place.key, 0, true)
    return true
  end
  local more = place and (place.about.page + 1) * place.about.height < #place.look.lines
  if more then
    M.choose(place.key, place.about.page + 1)
  end
  return more
end

--- A formatter that replaces every line drags the marks away, though the hunks have not moved.
local function has_slipped(buf)
  local function holds(line, hunk)
    return vim.deep_equal(api.nvim_buf_get_lines(buf, line, line + #hunk.old, false), hunk.old)
  end
  return vim.iter(M.places(buf)):any(function(place)
    return not holds(place.first - 1, place.hunk) and holds(place.hunk.line, place.hunk)
  end)
end

local group = api.nvim_create_augroup("baton.review", {})
local function on(events, callback)
  api.nvim_create_autocmd(events, {
    group = group,
    callback = function(event)
      callback(event.buf)
    end,
  })
end

on({ "BufWinEnter", "BufReadPost", "BufFilePost" }, draw)
on({ "CursorMoved", "WinEnter" }, follow_cursor)
on("WinLeave", set_marked)
on("TextChanged", function(buf)
  return has_slipped(buf) and draw(buf)
end)
on("BufWipeout", function(buf)
  drawn[buf] = nil
end)
on("WinResized", function()
  for buf, state in pairs(drawn) do
    if vim.fn.bufwinid(buf) ~= -1 and not vim.deep_equal(state.size, size_of(buf)) then
      draw(buf)
    end
  end
end)

return M
