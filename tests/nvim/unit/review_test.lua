local caption = require("baton.review.caption")
local proposed = require("baton.review.proposed")
local stops = require("baton.review.stops")
local waiting = require("baton.review.waiting")
local words = require("baton.review.words")

local T = {}

local function plain(lines)
  return vim.tbl_map(function(chunks)
    return (
      vim
        .iter(chunks)
        :fold("", function(line, chunk)
          return line .. chunk[1]
        end)
        :gsub(" +$", "")
    )
  end, lines)
end

function T.only_the_words_that_differ_are_marked(same)
  same(
    { words.changed({ "total = a + b" }, { "total = a - b" }) },
    { { { { 10, 11 } } }, { { { 10, 11 } } } }
  )
  same({ words.changed({ "one thing" }, { "quite another" }) }, { {}, {} })
end

function T.proposed_lines_wrap_and_hide_nothing(same)
  local lines = proposed.virtual_lines(
    { "\tab日本語\27" },
    {},
    { width = 7, tabstop = 4, background = "BatonAdd" }
  )
  same(plain(lines), { "    ab", "日本語", "^[" })
end

function T.the_pages_of_a_tall_proposal_hold_every_line_once(same)
  local lines, seen = {}, {}
  for number = 1, 23 do
    lines[number] = { { "line " .. number } }
  end
  for page = 0, 2 do
    local about = { page = page, height = 10, indent = 0, number = 1, count = 1 }
    local drawn = plain(caption.virtual_lines({}, lines, about))
    same(drawn[#drawn - 1]:match("^↓ (%d+)"), ({ "13", "3" })[page + 1])
    vim.list_extend(
      seen,
      vim.tbl_filter(function(line)
        return vim.startswith(line, "line")
      end, drawn)
    )
  end
  same(seen, plain(lines))
end

function T.hunks_share_lines_when_they_overlap(same)
  local hunks = {
    { line = 0, old = { "", "", "" } },
    { line = 1, old = {} },
    { line = 2, old = { "" } },
    { line = 3, old = {} },
  }
  local sharing = waiting.sharing_lines(hunks)
  same(
    vim.tbl_map(function(hunk)
      return sharing[hunk] or false
    end, hunks),
    { true, true, true, false }
  )
end

function T.next_and_previous_visit_every_stop(same)
  local all = {
    { rank = 1, line = 5, key = "a" },
    { rank = 1, line = 5, key = "b" },
    { rank = 3, line = 1 },
    { rank = 4, line = 2, key = "c" },
  }
  for number, stop in ipairs(all) do
    same(stops.after(all, stop, 1), all[number + 1] or all[1])
    same(stops.after(all, stop, -1), all[number - 1] or all[#all])
  end
  same(stops.after(all, { rank = 2, line = 9 }, 1), all[3])
  same(stops.after(all, { line = 9 }, 1), all[1])
  same(stops.after({}, { line = 1 }, -1), nil)
end

return T
