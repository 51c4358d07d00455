-- `:mksession` saves the panel's windows but not what is in them. This puts a live panel in their place.
local api = vim.api

local M = {}

local function is_dead(buf)
  return vim.startswith(api.nvim_buf_get_name(buf), "baton://") and not vim.b[buf].baton
end

function M.panels()
  local current, tabs = api.nvim_get_current_tabpage(), {}
  for _, buf in ipairs(vim.tbl_filter(is_dead, api.nvim_list_bufs())) do
    local is_transcript = vim.startswith(api.nvim_buf_get_name(buf), "baton://transcript/")
    for _, win in ipairs(is_transcript and vim.fn.win_findbuf(buf) or {}) do
      tabs[api.nvim_win_get_tabpage(win)] = true
    end
    api.nvim_buf_delete(buf, { force = true })
  end
  for tab in pairs(tabs) do
    if api.nvim_tabpage_is_valid(tab) then
      api.nvim_set_current_tabpage(tab)
      require("baton.panel").open()
    end
  end
  if api.nvim_tabpage_is_valid(current) then
    api.nvim_set_current_tabpage(current)
  end
end

return M
