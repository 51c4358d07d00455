local config = require("baton.config")
local keys = require("baton.keys")
local text = require("baton.text")

local T = {}

function T.lines_lose_their_ends_and_nothing_else(same)
  same(text.lines("a\r\n\nb\0c"), { "a", "", "b␀c" })
  same(text.lines(""), {})
end

function T.shortening_counts_columns(same)
  same(text.shorten("日本語の本", 6), "日本…")
  same(text.shorten("a\nb", 3), "a b")
end

function T.text_in_a_bar_runs_nothing(same)
  same(vim.api.nvim_eval_statusline(text.for_bar("%{1+1} 5%"), {}).str, "%{1+1} 5%")
end

function T.hints_follow_the_settings(same)
  config.set({ keys = { accept = "<M-CR>", reject = false } })
  local hint = keys.hint({ { "accept", "yes" }, { "reject", "no" }, { "diff", "look" } })
  config.set({})
  same(hint, "Alt-Enter yes · \\d look")
end

return T
