-- A buffer follows the file that Baton moves. Left on the old path, writing it would make a second copy.
local api = vim.api
local documents = require("baton.documents")

local M = {}

local LOOKS_MS = { 50, 300, 2000 } -- a move is carried out a moment after its answer

--- Where each file is to go. A move that is rejected never removes its file, and so is never followed.
local expected = {}

local function follow(buf, to)
  local moved = vim.fn.bufadd(vim.fn.fnamemodify(to, ":."))
  vim.bo[moved].buflisted = vim.bo[buf].buflisted
  for _, win in ipairs(vim.fn.win_findbuf(buf)) do
    api.nvim_win_call(win, function()
      local view = vim.fn.winsaveview()
      api.nvim_win_set_buf(win, moved)
      vim.fn.winrestview(view)
    end)
  end
  api.nvim_buf_delete(buf, {})
end

local function look()
  for from, to in pairs(expected) do
    if not vim.uv.fs_stat(from) and vim.uv.fs_stat(to) then
      expected[from] = nil
      for _, buf in ipairs(api.nvim_list_bufs()) do
        if documents.path_of(buf) == from and not vim.bo[buf].modified then
          pcall(follow, buf, to) -- a window may be fixed to its buffer
        end
      end
    end
  end
end

--- `moves` maps paths to where they may go. Call it whenever one may have been carried out.
function M.expect(moves)
  expected = vim.tbl_extend("force", expected, moves)
  for _, delay in ipairs(next(expected) and LOOKS_MS or {}) do
    vim.defer_fn(look, delay)
  end
end

--- The moves that answering these approvals could make.
function M.of(approvals)
  local moves = {}
  for _, approval in ipairs(approvals) do
    for _, item in ipairs(approval.items) do
      if item.type == "move" then
        moves[approval.isApplied and item.to or item.path] = approval.isApplied and item.path or item.to
      end
    end
  end
  return moves
end

return M
