-- The public Lua interface. See `:help baton-lua`.
local M = {}

--- Optional. The same settings can be given in `vim.g.baton`.
function M.setup(settings)
  require("baton.config").set(settings)
end

--- A few words for a statusline: empty until Baton is in use. It never holds a `%`.
function M.statusline()
  return package.loaded["baton.server"] and require("baton.bars").statusline() or ""
end

return M
