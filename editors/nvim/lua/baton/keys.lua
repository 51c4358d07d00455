-- Buffer-local keys, by their names in the settings, and how they are shown in hints.
local config = require("baton.config")

local M = {}

function M.of(name, suffix)
  local key = config.get().keys[name]
  return key and key .. (suffix or "")
end

--- Returns the keys that were mapped, unless the user has turned them off.
function M.map(buf, modes, name, action, suffix)
  local key = M.of(name, suffix)
  if key then
    vim.keymap.set(modes, key, action, { buffer = buf, desc = "Baton: " .. name:gsub("_", " ") })
  end
  return key
end

function M.label(name, suffix)
  local key = M.of(name, suffix)
  if not key then
    return nil
  end
  local shown = vim.fn.keytrans(vim.keycode(key)):gsub("<Bslash>", "\\"):gsub("<Space>", "␣")
  local modifier, name_of_key = shown:match("^<([CM])%-([^<>]+)>$")
  return modifier and (modifier == "C" and "Ctrl-" or "Alt-") .. name_of_key:gsub("CR", "Enter") or shown
end

--- Such as "]h next · \a accept", from a list of {name, words}.
function M.hint(wanted)
  local parts = {}
  for _, pair in ipairs(wanted) do
    local label = M.label(pair[1])
    parts[#parts + 1] = label and label .. " " .. pair[2] or nil
  end
  return table.concat(parts, " · ")
end

return M
