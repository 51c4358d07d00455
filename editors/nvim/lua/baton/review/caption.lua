-- The virtual lines of one hunk: as much of the proposal as the window holds, then a caption with its keys.
local keys = require("baton.keys")
local text = require("baton.text")

local M = {}

local HINTS = {
  proposed = { { "accept", "accept" }, { "reject", "reject" }, { "next", "next" } },
  marked = {
    { "accept", "accept" },
    { "reject", "reject" },
    { "edit", "edit" },
    { "comment", "comment" },
    { "next", "next" },
  },
  applied = { { "accept", "keep" }, { "reject", "revert" }, { "next", "next" } },
  conflict = { { "edit", "compare" }, { "reject", "keep mine" } },
}

local function advice(hunk, about)
  if about.redoing then
    return { "Baton is redoing this hunk…", "BatonRunning" }
  elseif about.shared and not about.marked then
    return { keys.hint({ { "next", "picks this one" } }), "BatonMuted" }
  elseif hunk.conflict and hunk.applied then
    return {
      "Conflict: you changed these lines since  " .. keys.hint({ HINTS.conflict[1], HINTS.applied[1] }),
      "BatonWarning",
    }
  elseif hunk.conflict then
    return { "Conflict: you changed these lines  " .. keys.hint(HINTS.conflict), "BatonWarning" }
  end
  local hint = hunk.applied and HINTS.applied or about.marked and HINTS.marked or HINTS.proposed
  return { keys.hint(hint), not about.marked and "BatonMuted" or nil }
end

local function rest(sign, count, key)
  local hint = key and keys.hint({ { key, "shows them" }, { "diff", "side by side" } }) or ""
  return {
    { ("%s %s  "):format(sign, text.plural(count, "more line")), "BatonWarning" },
    { hint, "BatonMuted" },
  }
end

--- Neovim cannot scroll through more virtual lines than a window holds, so a tall proposal comes in pages.
--- `about` has the hunk's `number` of `count`, its `page` (from 0) of `height` rows, its `indent`, and whether it
--- is `marked`, `redoing`, `named` by its session, and on lines `shared` with another.
function M.virtual_lines(hunk, proposed, about)
  local skipped = about.page * about.height
  local lines = vim.list_slice(proposed, skipped + 1, skipped + about.height)
  local left = #proposed - skipped - #lines
  if skipped > 0 then
    table.insert(lines, 1, rest("↑", skipped))
  end
  lines[#lines + 1] = left > 0 and rest("↓", left, "next") or nil
  local margin = (" "):rep(math.max(about.indent - 2, 0)) .. (about.marked and "▶ " or "  ")
  lines[#lines + 1] = {
    { ("%s%d/%d  "):format(margin, about.number, about.count), about.marked and "BatonKey" or "BatonMuted" },
    { about.named and text.shorten(hunk.sessionTitle, 24) .. "  " or "", "BatonPath" },
    advice(hunk, about),
  }
  return lines
end

return M
