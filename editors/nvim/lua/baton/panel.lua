-- Each tab's side panel: a window on a chat's transcript, above one on the tab's input.
local api = vim.api
local bars = require("baton.bars")
local chats = require("baton.chats")
local config = require("baton.config")
local view = require("baton.view")
local windows = require("baton.windows")

local M = {}

local NARROWEST = 36 -- columns
local WINDOW_OPTIONS = {
  breakindent = true,
  breakindentopt = "list:-1",
  colorcolumn = "",
  cursorcolumn = false,
  cursorline = false,
  cursorbind = false,
  diff = false,
  fillchars = "eob: ,fold: ,foldclose: ,foldopen:▾,foldsep:│,lastline: ",
  foldcolumn = "1",
  foldenable = true,
  foldlevel = 0,
  foldmethod = "manual",
  foldtext = "",
  linebreak = true,
  list = false,
  number = false,
  relativenumber = false,
  scrollbind = false,
  scrolloff = 0,
  showbreak = "NONE",
  signcolumn = "no",
  smoothscroll = true,
  spell = false,
  statuscolumn = "",
  winfixbuf = true,
  winfixwidth = true,
  winhighlight = "Folded:BatonFolded,FoldColumn:BatonMuted",
  wrap = true,
}

local panels = {} -- by tab

function M.current()
  return panels[api.nvim_get_current_tabpage()]
end

local function is_valid(win)
  return win ~= nil and api.nvim_win_is_valid(win)
end

function M.is_open()
  return is_valid((M.current() or {}).transcript_win)
end

local function draw_bars()
  for _, panel in pairs(panels) do
    if is_valid(panel.transcript_win) and is_valid(panel.input_win) then
      local width = api.nvim_win_get_width(panel.transcript_win)
      vim.wo[panel.transcript_win][0].winbar = bars.transcript(panel.chat, width)
      vim.wo[panel.input_win][0].winbar = bars.input(panel)
    end
  end
  vim.cmd.redrawstatus({ bang = true })
end

local function close_unshown_chats()
  local shown = {}
  for tab, panel in pairs(panels) do
    panels[tab] = api.nvim_tabpage_is_valid(tab) and panel or nil
    shown[panel.chat] = shown[panel.chat] or panels[tab]
  end
  for _, chat in ipairs(chats.all()) do
    if not shown[chat] then
      chats.close_if_idle(chat)
    end
  end
end

local function dress(win)
  for name, value in pairs(WINDOW_OPTIONS) do
    vim.wo[win][0][name] = value
  end
end

local function fill_transcript_window(panel)
  local win, buf = panel.transcript_win, view.buffer(panel.chat)
  vim.wo[win][0].winfixbuf = false
  api.nvim_win_set_buf(win, buf)
  dress(win)
  vim.wo[win][0].conceallevel, vim.wo[win][0].concealcursor = 2, "nc"
  if vim.bo[buf].filetype == "" then
    require("baton.panel_keys").transcript(buf)
    vim.bo[buf].filetype = "baton"
  end
  view.enter(panel.chat, win)
end

--- Put a chat in a panel, whether or not that is open.
function M.show(panel, chat)
  panel.chat = chat
  if is_valid(panel.transcript_win) then
    fill_transcript_window(panel)
  end
  chats.changed()
end

local function last_chat_of(cwd)
  local chat = vim.iter(chats.all()):rfind(function(open)
    return open.cwd == cwd
  end)
  if not chat then
    chat = chats.create(cwd)
    chat.resumes = true
  end
  return chat
end

--- This tab's panel. A new one takes `chat`, else the last session of the tab's folder; so does a closed one
--- when the tab has left its session's folder.
function M.get(chat)
  local tab, cwd = api.nvim_get_current_tabpage(), vim.fn.getcwd(-1, 0)
  local panel = panels[tab] or { attachments = {} }
  if not panel.chat or not (M.is_open() or vim.fs.relpath(panel.chat.cwd, cwd)) then
    panels[tab], panel.chat = panel, chat or last_chat_of(cwd)
    chats.connect(panel.chat)
  end
  return panel
end

local function close(panel)
  local wins = { panel.input_win, panel.transcript_win }
  panel.input_win, panel.transcript_win = nil, nil
  for _, win in ipairs(wins) do
    if is_valid(win) and not pcall(api.nvim_win_close, win, true) then
      windows.create() -- the last window cannot be closed
      api.nvim_win_close(win, true)
    end
  end
end

function M.close()
  close(M.current() or {})
end

local function open_windows(panel)
  local settings = config.get()
  local width = math.floor(settings.width < 1 and vim.o.columns * settings.width or settings.width)
  local place = { split = settings.side, win = -1, width = math.max(width, NARROWEST) }
  panel.transcript_win = api.nvim_open_win(view.buffer(panel.chat), false, place)
  place = { split = "below", win = panel.transcript_win, height = math.floor(settings.input_height) + 1 }
  panel.input_win = api.nvim_open_win(require("baton.input").buffer(panel), false, place)
  dress(panel.input_win)
  vim.wo[panel.input_win][0].winfixheight = true
  draw_bars()
  fill_transcript_window(panel)
end

--- Open this tab's panel, without moving the cursor.
function M.open(chat)
  local panel = M.get(chat)
  if not (is_valid(panel.transcript_win) and is_valid(panel.input_win)) then
    require("baton.highlights").define()
    close(panel)
    open_windows(panel)
  end
  return panel
end

function M.focus()
  local panel = M.open()
  api.nvim_set_current_win(panel.input_win)
  if require("baton.input").text(panel) == "" then
    vim.cmd.startinsert()
  end
  return panel
end

local group = api.nvim_create_augroup("baton.panel", {})
local function on(events, callback, pattern)
  api.nvim_create_autocmd(events, { group = group, pattern = pattern, callback = callback })
end

on("User", function()
  draw_bars()
  vim.schedule(close_unshown_chats)
end, "BatonChanged")
on("TabClosed", vim.schedule_wrap(close_unshown_chats))
on("WinResized", function()
  draw_bars()
  if M.is_open() then
    view.touch(M.current().chat, true) -- tables are drawn for a width
  end
end)
on("ExitPre", function()
  require("baton.tasks.quitting").offer()
end)
on("WinLeave", windows.remember)
-- Opening a fold brings rows into view without scrolling, and has no event of its own.
on({ "WinScrolled", "SafeState" }, function(event)
  local panel = M.current()
  if panel and (event.event == "WinScrolled" or vim.bo.filetype == "baton") then
    view.paint(panel.chat)
  end
end)
on("WinClosed", function(event)
  local win = tonumber(event.match)
  for _, panel in pairs(panels) do
    if win == panel.transcript_win or win == panel.input_win then
      vim.schedule(function()
        if win == panel.transcript_win or win == panel.input_win then
          close(panel)
        end
      end)
    end
  end
end)

return M
