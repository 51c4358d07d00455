-- A proposal as editable text: writing it accepts that version. A conflict has the user's own lines beside it.
local api = vim.api
local answers = require("baton.review.answers")
local keys = require("baton.keys")
local server = require("baton.server")
local text = require("baton.text")
local waiting = require("baton.review.waiting")
local windows = require("baton.windows")

local M = {}

local FEWEST_ROWS = 5

local function close(bufs)
  for _, buf in ipairs(bufs) do
    if api.nvim_buf_is_valid(buf) then
      api.nvim_buf_delete(buf, { force = true })
    end
  end
end

local function buffer(kind, item, content, source)
  local unique = ("%d/%s"):format(vim.fn.bufnr("$") + 1, text.one_line(vim.fs.basename(item.path)))
  local buf = windows.scratch(kind, unique)
  vim.bo[buf].undolevels = -1 -- so that undo stops at this text
  api.nvim_buf_set_lines(buf, 0, -1, false, vim.split(content:gsub("\n$", ""), "\n"))
  api.nvim_buf_call(buf, function()
    vim.cmd("setlocal undolevels<")
  end)
  vim.bo[buf].bufhidden, vim.bo[buf].filetype = "wipe", vim.filetype.match({ filename = item.path }) or ""
  for _, name in ipairs(source and { "expandtab", "shiftwidth", "softtabstop", "tabstop" } or {}) do
    vim.bo[buf][name] = vim.bo[source][name]
  end
  return buf
end

local function content_of(buf, proposed)
  local typed = table.concat(api.nvim_buf_get_lines(buf, 0, -1, false), "\n")
  if typed == "" then
    return proposed == "\n" and proposed or ""
  end
  return typed .. ((proposed == "" or vim.endswith(proposed, "\n")) and "\n" or "")
end

local function set_bar(win, title, hint)
  vim.wo[win][0].winbar = (" %%#BatonTitle#%s%%* %%<%%=%%#BatonMuted#%s "):format(title, text.for_bar(hint))
end

local function lay_out(bufs, is_applied)
  local beside = windows.find() or api.nvim_get_current_win()
  local rows = math.max(FEWEST_ROWS, unpack(vim.tbl_map(api.nvim_buf_line_count, bufs))) + 2
  local tallest = math.floor(api.nvim_win_get_height(beside) * 0.6)
  local height = math.min(rows, tallest)
  local win = api.nvim_open_win(bufs[1], true, { split = "below", win = beside, height = height })
  if not bufs[2] then
    return set_bar(win, is_applied and "Now" or "Proposal", ":w accepts this text · :q! leaves it waiting")
  end
  local other = api.nvim_open_win(bufs[2], true, { split = "left", win = win })
  set_bar(
    other,
    is_applied and "Before Baton" or "Mine",
    is_applied and "" or keys.hint({ { "reject", "keeps it" } })
  )
  set_bar(win, is_applied and "Now" or "Baton's", ":w takes it, with your edits")
  for _, each in ipairs({ other, win }) do
    api.nvim_set_current_win(each)
    vim.cmd("diffthis | setlocal nofoldenable foldcolumn=0 wrap breakindent nonumber signcolumn=no")
  end
  local wrapped = math.max(api.nvim_win_text_height(win, {}).all, api.nvim_win_text_height(other, {}).all)
  api.nvim_win_set_height(win, math.min(math.max(height, wrapped + 2), tallest))
end

--- `hunk` is the server's account of the item, and `typed` what the user had made of it before.
local function show(item, hunk, typed)
  local source = require("baton.documents").path_of(0) == item.path and api.nvim_get_current_buf() or nil
  local offered, other = hunk.proposed, hunk.mine
  if item.applied then -- then it is the way back that is proposed
    offered, other = other, offered
  end
  local own = buffer("proposal", item, typed or offered, source)
  local bufs = { own, hunk.conflict and buffer("mine", item, other, source) or nil }
  local function accept()
    local version = { text = content_of(own, offered), replaces = hunk.mine }
    vim.bo[own].modified = false
    vim.schedule(function() -- not at once, or the `q` of `:wq` would close another window
      close(bufs)
    end)
    answers.accept_version(item, version, function(err)
      if err and not waiting.change(item) then
        vim.fn.setreg('"', version.text)
        text.warn(err.message .. " Your text is in the unnamed register.")
      elseif err then
        text.warn(vim.tbl_get(err, "data", "summary") or err.message)
        M.open(item, version.text)
      end
    end)
  end
  local function reject()
    close(bufs)
    answers.decide({ item }, "reject")
  end
  vim.bo[own].buftype, vim.bo[own].modified = "acwrite", false
  api.nvim_create_autocmd("BufWriteCmd", { buffer = own, callback = accept })
  for _, buf in ipairs(bufs) do
    vim.bo[buf].modifiable = buf == own
    keys.map(buf, "n", "accept", accept)
    keys.map(buf, "n", "reject", reject)
  end
  api.nvim_create_autocmd("BufWipeout", {
    buffer = own,
    callback = vim.schedule_wrap(function()
      close(bufs)
    end),
  })
  lay_out(bufs, item.applied)
end

--- `item` is an {approvalId, number, path}.
function M.open(item, typed)
  server.ask("acp/_baton/hunk", { approvalId = item.approvalId, item = item.number }, function(hunk)
    show(item, hunk, typed)
  end)
end

return M
