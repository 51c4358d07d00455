-- `:checkhealth baton`
local config = require("baton.config")
local health = vim.health

local M = {}

local PATIENCE_MS = 30000

local function run(word)
  local done = vim.system(config.command(word), { text = true }):wait(PATIENCE_MS)
  return done.code == 0, vim.trim((done.stdout or "") .. (done.stderr or ""))
end

function M.check()
  health.start("Plugin")
  if vim.fn.has("nvim-0.11") == 0 then
    return health.error("Baton needs Neovim 0.11 or later")
  end
  local program = config.get().cmd[1]
  for _, problem in ipairs(config.problems) do
    health.warn(problem, "see :help baton-settings")
  end
  if vim.fn.executable(program) == 0 then
    return health.error(("`%s` is not on Neovim's PATH"):format(program), "install Baton, or set `cmd`")
  end
  local runs, version = run("--version")
  if not runs then
    return health.error(("`%s --version` failed: %s"):format(program, version))
  end
  health.ok(("%s at %s"):format(version, vim.fn.exepath(program)))

  local server = require("baton.server")
  if server.failure then
    health.error(server.failure.message, "what it printed is in " .. vim.lsp.log.get_filename())
  elseif not server.version() then
    health.info("The server starts with the first file or :Baton command")
  elseif vim.endswith(version, server.version()) then
    health.ok("The server is running")
  else
    health.warn("The running server is version " .. server.version(), ":Baton restart")
  end

  health.start("baton doctor")
  local healthy, report = run("doctor")
  health[healthy and "ok" or "warn"](report)
end

return M
