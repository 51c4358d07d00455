-- The one `baton lsp` of this Neovim: starting it, asking it, and noticing its end.
local config = require("baton.config")
local text = require("baton.text")

local M = {}

local STOP_WAIT_MS = 3000

--- The running server: its LSP client, the requests that wait to be sent, and those that wait for replies.
local link = nil
local folders = {}

--- Why the server is not running, in the shape of its own errors.
M.failure = nil

local function failure(summary, reason, next_step)
  local data = { summary = summary, reason = reason, next = next_step, kind = "stopped" }
  return { message = ("%s: %s. Next: %s"):format(summary, reason, next_step), data = data }
end

local function folder_of(path)
  return { uri = vim.uri_from_fname(path), name = path }
end

local function on_end(ended, why, on_purpose)
  if link ~= ended then
    return
  end
  link, M.failure = nil, why
  require("baton.handlers").stopped(why, on_purpose)
  for request in pairs(ended.unanswered) do
    request.done(why)
  end
end

local function send(to, request)
  to.client:request(request.method, request.params, function(err, result)
    if link == to then
      to.unanswered[request] = nil
      request.done(err, result)
    end
  end)
end

local function greet(new, client)
  new.client = client
  client.server_capabilities.hoverProvider = nil -- a change is drawn in place, so `K` is left to others
  local hello = {
    protocolVersion = 1,
    clientInfo = { name = "neovim", version = tostring(vim.version()) },
    _meta = { baton = { panel = true } },
  }
  client:request("acp/initialize", hello, function(err, result)
    if err then
      on_end(new, failure("This `baton` cannot serve the plugin", err.message, "upgrade Baton"))
      return client:stop(true)
    end
    new.version = result.agentInfo.version
    require("baton.documents").attach_all(client.id)
    local backlog = new.backlog
    new.backlog = nil
    for _, action in ipairs(backlog) do
      action()
    end
    require("baton.tasks.alerts").report_anew()
  end)
end

--- The panel says why the server ended. Neovim's own message would stop the editor at a hit-enter prompt.
local function spawn(new, command, dispatchers)
  local function on_exit(code, signal)
    dispatchers.on_exit(0, 0)
    local reason = signal ~= 0 and "it was ended by signal " .. signal or "it exited with code " .. code
    vim.schedule(function()
      on_end(new, failure("The Baton server stopped", reason, ":Baton restart, or :checkhealth baton"))
    end)
  end
  return vim.lsp.rpc.start(command, vim.tbl_extend("force", dispatchers, { on_exit = on_exit }))
end

local function launch()
  local command = config.command("lsp")
  if vim.fn.executable(command[1]) == 0 then
    local reason = ("`%s` is not on Neovim's PATH"):format(command[1])
    M.failure = failure("Baton is not installed", reason, "install it, or set `cmd` (:help baton-settings)")
    return
  end
  require("baton.highlights").define()
  local new = { backlog = {}, unanswered = {} }
  new.id = vim.lsp.start({
    name = "baton",
    cmd = function(dispatchers)
      return spawn(new, command, dispatchers)
    end,
    root_dir = folders[1],
    workspace_folders = vim.tbl_map(folder_of, folders),
    init_options = { baton = { panel = true, codeLens = false, inlayHints = false } },
    flags = { debounce_text_changes = 30 },
    handlers = require("baton.handlers").methods,
    on_init = function(client)
      greet(new, client)
    end,
  }, {
    attach = false,
    reuse_client = function()
      return false
    end,
  })
  link = new.id and new or nil
  M.failure = not link and failure("Baton did not start", "it could not be run", ":checkhealth baton") or nil
end

local function when_ready(action)
  if link.backlog then
    table.insert(link.backlog, action)
  else
    action()
  end
end

function M.notify(method, params)
  local to = link
  if to then
    when_ready(function()
      to.client:notify(method, params)
    end)
  end
end

--- Have the server running, and watching `folder` for approvals.
function M.start(folder)
  if not vim.list_contains(folders, folder) then
    table.insert(folders, folder)
    M.notify(
      "workspace/didChangeWorkspaceFolders",
      { event = { added = { folder_of(folder) }, removed = {} } }
    )
  end
  if not link then
    launch()
  end
end

--- For an agent in a terminal, which must see unsaved text though the panel was never opened.
function M.autostart()
  if config.get().autostart and not M.failure and #vim.api.nvim_list_uis() > 0 then
    M.start(vim.fn.getcwd())
  end
end

--- `done(err, result)` is always called, also when the server stops first.
function M.request(method, params, done)
  if not link and not M.failure then
    M.start(vim.fn.getcwd())
  end
  local to, request = link, { method = method, params = params, done = done }
  if not to then
    return done(M.failure)
  end
  to.unanswered[request] = true
  when_ready(function()
    send(to, request)
  end)
end

--- A request whose failure needs no more than a message.
function M.ask(method, params, done)
  M.request(method, params, function(err, result)
    if err then
      text.warn(err.message)
    elseif done then
      done(result)
    end
  end)
end

--- The next server can start at once: what this one still says while it ends is not heard.
function M.stop()
  local client = link and vim.lsp.get_client_by_id(link.id)
  if link then
    on_end(link, failure("The Baton server stopped", "it is being restarted", "wait a moment"), true)
  end
  if client then
    client:stop()
    vim.defer_fn(function()
      return client.rpc.is_closing() or client.rpc.terminate()
    end, STOP_WAIT_MS)
  end
end

function M.is_current(client_id)
  return link ~= nil and link.id == client_id
end

--- The running server's version.
function M.version()
  return link and link.version
end

return M
