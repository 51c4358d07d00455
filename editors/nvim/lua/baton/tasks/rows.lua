-- The list of what is going on, as rows in columns.
local row = require("baton.rows").row
local text = require("baton.text")

local M = {}

local WIDEST_TITLE, WIDEST_CELL = 40, 32 -- columns
local STATES = {
  waiting = { "? ", "BatonWarning" },
  ready = { "◆ ", "BatonDone" },
  failed = { "✗ ", "BatonError" },
  interrupted = { "! ", "BatonError" },
  running = { "● ", "BatonRunning" },
}
local CHECKS = { [true] = "BatonDone", [false] = "BatonError" }

local function duration(seconds)
  seconds = math.max(math.floor(seconds), 0)
  if seconds >= 3600 then
    return ("%d h %d min"):format(seconds / 3600, seconds % 3600 / 60)
  end
  return seconds >= 60 and ("%d min"):format(seconds / 60) or ("%d s"):format(seconds)
end

local function cells_of(task, now)
  local state = STATES[task.state] or { "○ ", "BatonMuted" }
  return {
    { state[1] .. task.label, state[2] },
    { text.shorten(task.title, WIDEST_TITLE) },
    { text.shorten(vim.fs.basename(task.workspace), WIDEST_CELL), "BatonPath" },
    { text.one_line(task.size) },
    { text.shorten(task.check, WIDEST_CELL), CHECKS[task.checkPassed] or "BatonMuted" },
    { duration((tonumber(task.endedAt) or now) - task.startedAt), "BatonMuted" },
    { text.one_line(task.usage.brief), "BatonMuted" },
    { text.one_line(task.detail), "BatonMuted" },
  }
end

function M.of(tasks, now)
  local grid, widths = {}, {}
  for number, task in ipairs(tasks) do
    grid[number] = cells_of(task, now)
    for column, cell in ipairs(grid[number]) do
      widths[column] = math.max(widths[column] or 0, vim.api.nvim_strwidth(cell[1]))
    end
  end
  return vim.tbl_map(function(cells)
    for column = 1, #cells - 1 do
      local padding = widths[column] > 0 and widths[column] + 2 - vim.api.nvim_strwidth(cells[column][1]) or 0
      cells[column][1] = cells[column][1] .. (" "):rep(padding)
    end
    return row(cells)
  end, grid)
end

return M
