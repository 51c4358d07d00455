-- Highlight groups. Each is a default, so a colour scheme or the user can set it instead.
local api = vim.api

local M = {}

local LINKS = {
  BatonTitle = "Title",
  BatonMuted = "Comment",
  BatonKey = "Special",
  BatonLiteral = "String",
  BatonPath = "Directory",
  BatonRunning = "DiagnosticInfo",
  BatonDone = "DiagnosticOk",
  BatonWarning = "WarningMsg",
  BatonError = "DiagnosticError",
}

-- Backgrounds that leave syntax colours readable: the group to take a hue `from`, its `share`, and the
-- nearest of 256 colours on a `dark` and on a `light` terminal.
local TINTS = {
  BatonAdd = { from = "Added", share = 0.14, dark = 22, light = 194 },
  BatonAddWord = { from = "Added", share = 0.32, dark = 28, light = 157 },
  BatonDelete = { from = "Removed", share = 0.14, dark = 52, light = 224 },
  BatonDeleteWord = { from = "Removed", share = 0.32, dark = 88, light = 217 },
  BatonUser = { from = "DiagnosticInfo", share = 0.12, dark = 236, light = 254 },
  BatonCode = { from = "Normal", share = 0.05, dark = 235, light = 255 },
  BatonCard = { from = "Normal", share = 0.08, dark = 236, light = 254 },
}
local HUES = { Added = 0x40c060, Removed = 0xe05050, DiagnosticInfo = 0x5090e0, Normal = 0x808080 } -- if unset

local function blend(over, under, share)
  local mixed = 0
  for _, unit in ipairs({ 0x10000, 0x100, 1 }) do
    local top, bottom = math.floor(over / unit) % 256, math.floor(under / unit) % 256
    mixed = mixed + math.floor(top * share + bottom * (1 - share) + 0.5) * unit
  end
  return mixed
end

local function colours(name)
  return api.nvim_get_hl(0, { name = name, link = false })
end

function M.define()
  for name, target in pairs(LINKS) do
    api.nvim_set_hl(0, name, { link = target, default = true })
  end
  local background = colours("Normal").bg or (vim.o.background == "dark" and 0x14161b or 0xffffff)
  for name, tint in pairs(TINTS) do
    local mixed = blend(colours(tint.from).fg or HUES[tint.from], background, tint.share)
    api.nvim_set_hl(0, name, { bg = mixed, ctermbg = tint[vim.o.background], default = true })
  end
  api.nvim_set_hl(0, "BatonFolded", { default = true })
  api.nvim_create_autocmd("ColorScheme", {
    group = api.nvim_create_augroup("baton.highlights", {}),
    callback = M.define,
  })
end

return M
