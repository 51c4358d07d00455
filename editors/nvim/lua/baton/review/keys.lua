-- The keys that file buffers have while something waits. The user's own maps come back afterwards.
local api = vim.api
local documents = require("baton.documents")
local keys = require("baton.keys")
local waiting = require("baton.review.waiting")

local M = {}

local REVIEW = {
  next = "<Cmd>Baton next<CR>",
  prev = "<Cmd>Baton prev<CR>",
  accept = "<Cmd>Baton accept hunk<CR>",
  reject = "<Cmd>Baton reject hunk<CR>",
  accept_file = "<Cmd>Baton accept file<CR>",
  reject_file = "<Cmd>Baton reject file<CR>",
  diff = "<Cmd>Baton diff<CR>",
  edit = "<Cmd>Baton edit<CR>",
  comment = "<Cmd>Baton comment<CR>",
  reject_with_reason = function()
    require("baton.review.answers").reject_items_with_reason(require("baton.review").items("hunk"))
  end,
}

--- By buffer: the `keys` that were mapped, the maps that those `hid`, and whether it is `reviewed`.
local taken = {}

--- A file under review gives up its keys. Any other lends only those that are free, and none that answer hunks.
local function take(buf, reviewed)
  local state = { keys = {}, hid = {}, reviewed = reviewed }
  local function map(name, action, suffix)
    local key = keys.of(name, suffix)
    local old = key and vim.fn.maparg(key, "n", false, true)
    if key and (reviewed or vim.tbl_isempty(old)) then
      state.hid[#state.hid + 1] = old.buffer == 1 and old or nil
      table.insert(state.keys, keys.map(buf, "n", name, action, suffix))
    end
  end
  api.nvim_buf_call(buf, function()
    for name, action in pairs(reviewed and REVIEW or { next = REVIEW.next, prev = REVIEW.prev }) do
      map(name, action)
    end
    for number = 1, 9 do
      map("choose", ("<Cmd>Baton answer %d<CR>"):format(number), tostring(number))
    end
  end)
  return state
end

local function give_back(buf, state)
  for _, key in ipairs(state.keys) do
    pcall(vim.keymap.del, "n", key, { buffer = buf }) -- the user may have removed it
  end
  api.nvim_buf_call(buf, function()
    for _, map in ipairs(state.hid) do
      vim.fn.mapset(map)
    end
  end)
end

local function update(buf)
  local state, path = taken[buf], documents.path_of(buf)
  local wanted = waiting.any() and vim.bo[buf].buftype == ""
  -- A finished file keeps its keys while others wait, so that "next" still leads on.
  local reviewed = wanted and (#waiting.changes(path or "") > 0 or (state ~= nil and state.reviewed))
  if state and not (wanted and state.reviewed == reviewed) then
    give_back(buf, state)
    taken[buf] = nil
  end
  taken[buf] = taken[buf] or wanted and take(buf, reviewed) or nil
end

function M.refresh()
  for _, buf in ipairs(api.nvim_list_bufs()) do
    if api.nvim_buf_is_loaded(buf) and (taken[buf] or vim.fn.bufwinid(buf) ~= -1) then
      update(buf)
    end
  end
end

local group = api.nvim_create_augroup("baton.review.keys", {})
api.nvim_create_autocmd("BufEnter", {
  group = group,
  callback = function(event)
    update(event.buf)
  end,
})
api.nvim_create_autocmd("BufDelete", {
  group = group,
  callback = function(event)
    taken[event.buf] = nil -- its maps go with it
  end,
})

return M
