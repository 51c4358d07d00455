-- The window with the list of what is going on. The server sends the list again whenever it changes.
local api = vim.api
local paint = require("baton.paint")
local server = require("baton.server")
local text = require("baton.text")

local M = {}

local LOWEST, TALLEST = 5, 12 -- rows
local KEYS = { open = "<CR>", review = "r", stop = "s", continue = "c", discard = "D" }
local NOTHING = { text = "Nothing is going on. `/background TEXT` starts a task.", group = "BatonMuted" }

--- The open list: its `buf`, and the `tasks` that are drawn in it.
local shown = nil

local function is_open()
  return shown ~= nil and api.nvim_buf_is_loaded(shown.buf)
end

local function task_in(win)
  return shown.tasks[api.nvim_win_get_cursor(win)[1]]
end

local function draw_bar(win)
  local hints = vim.tbl_map(function(action)
    return KEYS[action] and ("%s %s · "):format((KEYS[action]:gsub("<CR>", "Enter")), action) or ""
  end, (task_in(win) or {}).actions or {})
  vim.wo[win][0].winbar = (" %%#BatonTitle#Tasks%%*%%=%%#BatonMuted#%sq close "):format(
    text.for_bar(table.concat(hints))
  )
end

--- The cursor stays on its task when the order changes, so that a key never meets another.
function M.show(tasks)
  if not is_open() then
    return
  end
  local buf, drawn, was_on, lines = shown.buf, #shown.tasks, {}, {}
  for _, win in ipairs(vim.fn.win_findbuf(buf)) do
    was_on[win] = task_in(win) or {}
  end
  local rows = #tasks > 0 and require("baton.tasks.rows").of(tasks, os.time()) or { vim.deepcopy(NOTHING) }
  for number, row in ipairs(rows) do
    lines[number] = row.text
  end
  paint.clear(buf, 0, api.nvim_buf_line_count(buf))
  shown.tasks, vim.bo[buf].modifiable = tasks, true
  api.nvim_buf_set_lines(buf, 0, -1, false, lines)
  vim.bo[buf].modifiable = false
  for number, row in ipairs(rows) do
    paint.row(buf, number - 1, row)
  end
  for win, old in pairs(was_on) do
    for number, task in ipairs(tasks) do
      if task.sessionId == old.sessionId then
        api.nvim_win_set_cursor(win, { number, api.nvim_win_get_cursor(win)[2] })
      end
    end
    if #tasks > drawn then
      api.nvim_win_set_height(win, math.max(api.nvim_win_get_height(win), math.min(#tasks + 1, TALLEST)))
    end
    draw_bar(win)
  end
end

local function run_clock(list)
  vim.defer_fn(function()
    if shown == list and is_open() then
      M.show(list.tasks)
      run_clock(list)
    end
  end, 1000)
end

local function act(action)
  local task = task_in(0)
  if task and vim.list_contains(task.actions, action) then
    require("baton.tasks.actions")[action](task)
  elseif task then
    text.inform(("cannot %s this task (%s)"):format(action, task.label))
  end
end

function M.open()
  if is_open() then
    api.nvim_buf_delete(shown.buf, { force = true })
  end
  local buf = require("baton.windows").scratch("tasks")
  shown = { buf = buf, tasks = {} }
  vim.bo[buf].bufhidden, vim.bo[buf].undolevels, vim.bo[buf].modifiable = "wipe", -1, false
  for action, key in pairs(KEYS) do
    vim.keymap.set("n", key, function()
      act(action)
    end, { buffer = buf, nowait = true, desc = "Baton: " .. action })
  end
  vim.keymap.set("n", "q", "<Cmd>bwipeout<CR>", { buffer = buf, desc = "Baton: close the list" })
  local win = api.nvim_open_win(buf, true, { split = "below", win = -1, height = LOWEST, style = "minimal" })
  vim.wo[win][0].wrap, vim.wo[win][0].cursorline, vim.bo[buf].filetype = false, true, "batontasks"
  api.nvim_create_autocmd("CursorMoved", {
    buffer = buf,
    callback = function()
      draw_bar(api.nvim_get_current_win())
    end,
  })
  M.fetch()
  run_clock(shown)
end

--- Also after the server has started again.
function M.fetch()
  if is_open() then
    server.start(vim.fn.getcwd(-1, 0))
    server.ask("acp/_baton/tasks", vim.empty_dict(), function(result)
      M.show(result.tasks)
    end)
  end
end

return M
