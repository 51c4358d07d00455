-- Proposed lines as virtual lines. Neovim would cut a long one at the window's edge, so they are wrapped here:
-- nobody should accept text that they could not see.
local api = vim.api

local M = {}

local MOST_COLOURED = 300 -- lines of one hunk
local PADDING = (" "):rep(300) -- carries the background to the edge

local function by_byte(spans, value)
  local found = {}
  for _, span in ipairs(spans or {}) do
    for at = span[1] + 1, span[2] do
      found[at] = value or span[3]
    end
  end
  return found
end

local function add_line(virtual, line, colours, words, layout)
  local colour_at, changed_at = by_byte(colours), by_byte(words, layout.background .. "Word")
  local chunks, column = {}, 0
  local function finish()
    table.insert(virtual, vim.list_extend(chunks, { { PADDING, layout.background } }))
    chunks, column = {}, 0
  end
  for at, letter in line:gmatch("()(.[\128-\191]*)") do
    if letter == "\t" then
      letter = (" "):rep(layout.tabstop - column % layout.tabstop)
    elseif letter:find("^[^ -~]") then
      letter = vim.fn.strtrans(letter)
    end
    local width = #letter == 1 and 1 or api.nvim_strwidth(letter)
    if column + width > layout.width then
      finish()
    end
    local background, last = changed_at[at] or layout.background, chunks[#chunks]
    local groups = colour_at[at] and { colour_at[at], background } or { background }
    if last and last[2][1] == groups[1] and last[2][2] == groups[2] then
      last[1] = last[1] .. letter
    else
      table.insert(chunks, { letter, groups })
    end
    column = column + width
  end
  finish()
end

--- `words` are the changed spans of each line; `layout` has a `width`, a `tabstop`, a `background` and a `filetype`.
function M.virtual_lines(lines, words, layout)
  lines = vim.tbl_map(require("baton.text").without_nul, lines)
  local colours = require("baton.syntax").spans(vim.list_slice(lines, 1, MOST_COLOURED), layout.filetype)
  local virtual = {}
  for row, line in ipairs(lines) do
    add_line(virtual, line, colours[row], words[row], layout)
  end
  return virtual
end

return M
