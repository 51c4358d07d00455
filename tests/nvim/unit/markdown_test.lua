local markdown = require("baton.markdown")
local tables = require("baton.tables")

local T = {}

local TABLE = "| Name | Cost |\n|---|--:|\n| **日本** `a\\|b` | 5 |\n| tea | 120 |\n"

local function drawn(source, width)
  return vim.tbl_map(function(row)
    return row.text
  end, (tables.lay_out(markdown.rows(markdown.append(markdown.new(), source)), width)))
end

local function jumble(pieces)
  local source = ""
  for _ = 1, 30 do
    source = source .. pieces[math.random(#pieces)]
  end
  return source
end

local function check_spans(row, spans)
  for _, span in ipairs(spans or {}) do
    assert(0 <= span[1] and span[1] <= span[2] and span[2] <= #row.text, row.text)
  end
end

function T.text_reads_the_same_however_it_is_split(same)
  local pieces =
    { "```", "````lua", "~~~", "\n", "\n", "\r\n", "*", "**", "`", "_", "[a](b)", "# ", "- ", "é", " x" }
  local function shape(document)
    return vim.tbl_map(function(row)
      check_spans(row, markdown.spans(row.text))
      return { row.text, row.code and row.code.language }
    end, markdown.rows(document))
  end
  for _ = 1, 500 do
    local source, split = jumble(pieces), markdown.new()
    for at = 1, #source do
      markdown.append(split, source:sub(at, at))
    end
    same(shape(split), shape(markdown.append(markdown.new(), source)))
  end
end

function T.a_table_that_fits_is_aligned(same)
  same(
    drawn(TABLE .. "After", 14),
    { "Name      Cost", ("─"):rep(14), "日本 a|b     5", "tea        120", "After" }
  )
end

function T.a_wider_table_becomes_records(same)
  same(drawn(TABLE, 13), { "Name: 日本 a|b", "  Cost: 5", "", "Name: tea", "  Cost: 120" })
end

function T.pipes_in_code_and_prose_are_no_table(same)
  same(drawn("```\n" .. TABLE .. "```", 80)[2], "| Name | Cost |")
  same(drawn("a | b\nc | d", 80), { "a | b", "c | d" })
end

function T.a_ragged_table_loses_no_word(same)
  for _ = 1, 300 do
    local source = "a|b\n-|-\n" .. jumble({ "|", "|", "\n", "X", "**", "`", " ", "é" })
    local rows = tables.lay_out(markdown.rows(markdown.append(markdown.new(), source)), math.random(30))
    local count = 0
    for _, row in ipairs(rows) do
      check_spans(row, row.spans)
      count = count + select(2, row.text:gsub("X", ""))
    end
    same(count, select(2, source:gsub("X", "")))
  end
end

return T
