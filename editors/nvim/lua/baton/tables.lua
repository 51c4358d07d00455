-- Markdown tables: aligned where they fit the panel, and otherwise one record for each row.
local markdown = require("baton.markdown")

local M = {}

local GAP = "  "

local function cells_of(line)
  local inner = vim.trim(line):gsub("\\|", "\1"):gsub("^|", ""):gsub("|$", "")
  return vim.tbl_map(function(cell)
    return (vim.trim(cell):gsub("\1", "|"))
  end, vim.split(inner, "|", { plain = true }))
end

local function has_cells(row)
  return row ~= nil and row.prose and row.text:find("|", 1, true)
end

local function is_rule(row)
  return has_cells(row)
    and vim.iter(cells_of(row.text)):all(function(cell)
      return cell:find("^:?%-+:?$")
    end)
end

--- Neovim wraps a line as if its concealed marks were there, so they are left out.
local function without_marks(source)
  local spans, hidden, kept, moved = markdown.inline(source), {}, {}, { [0] = 0 }
  for _, span in ipairs(spans) do
    for at = span[1] + 1, span.conceal and span[2] or 0 do
      hidden[at] = true
    end
  end
  for at = 1, #source do
    kept[#kept + 1] = not hidden[at] and source:sub(at, at) or nil
    moved[at] = #kept
  end
  local cell = { text = table.concat(kept), spans = {} }
  for _, span in ipairs(spans) do
    cell.spans[#cell.spans + 1] = span[3] and { moved[span[1]], moved[span[2]], span[3] } or nil
  end
  cell.width = vim.api.nvim_strwidth(cell.text)
  return cell
end

local function append(row, before, cell, group)
  local at = #row.text + #before
  row.text = row.text .. before .. cell.text
  row.spans[#row.spans + 1] = group and { at, #row.text, group } or nil
  for _, span in ipairs(cell.spans) do
    table.insert(row.spans, { at + span[1], at + span[2], span[3] })
  end
  return row
end

local function aligned(grid, widths, rules, total)
  local rows = {}
  for number, cells in ipairs(grid) do
    local row, owed = { text = "", spans = {} }, ""
    for column, cell in ipairs(cells) do
      local padding, right = (" "):rep(widths[column] - cell.width), (rules[column] or ""):find("^%-+:$")
      append(row, owed .. (right and padding or ""), cell, number == 1 and "@markup.strong" or nil)
      owed = (right and "" or padding) .. GAP
    end
    rows[number] = row
  end
  table.insert(rows, 2, { text = ("─"):rep(total), group = "BatonMuted" })
  return rows
end

local function records(grid)
  local rows = {}
  for number = math.min(2, #grid), #grid do
    rows[#rows + 1] = #rows > 0 and { text = "" } or nil
    for column, cell in ipairs(grid[number]) do
      local row, name = { text = "", spans = {} }, number > 1 and grid[1][column]
      local label = name and name.text ~= "" and name.text .. ": " or ""
      append(row, column > 1 and "  " or "", { text = label, spans = {} }, "BatonMuted")
      table.insert(rows, append(row, "", cell, column == 1 and "@markup.strong" or nil))
    end
  end
  return rows
end

local function draw(source, width)
  local rules, grid, widths = cells_of(table.remove(source, 2).text), {}, {}
  for number, row in ipairs(source) do
    grid[number] = vim.tbl_map(without_marks, cells_of(row.text))
    for column, cell in ipairs(grid[number]) do
      widths[column] = math.max(widths[column] or 0, cell.width)
    end
  end
  local total = vim.iter(widths):fold(-#GAP, function(sum, each)
    return sum + each + #GAP
  end)
  return total <= width and aligned(grid, widths, rules, total) or records(grid)
end

--- `rows` with their tables drawn for `width` columns, and whether there was one. A table that has not changed
--- keeps its rows, so that a stream does not rewrite it.
function M.lay_out(rows, width)
  local result, at, found = {}, 1, false
  while rows[at] do
    local head, last = rows[at], at
    if has_cells(head) and is_rule(rows[at + 1]) then
      while has_cells(rows[last + 1]) do
        last = last + 1
      end
      if not (head.drawn and head.drawn.last == rows[last] and head.drawn.width == width) then
        head.drawn = { last = rows[last], width = width, rows = draw(vim.list_slice(rows, at, last), width) }
      end
      found = true
      vim.list_extend(result, head.drawn.rows)
    else
      result[#result + 1] = head
    end
    at = last + 1
  end
  return result, found
end

return M
