-- Settings: the defaults, then `vim.g.baton`, then `setup()`.
local M = {}

local DEFAULTS = {
  cmd = { "baton" },
  autostart = true,
  side = "right",
  width = 0.4,
  input_height = 4,
  on_quit = "ask",
  keys = {
    send = "<C-s>",
    steer = "<M-CR>",
    cancel = "<C-c>",
    next = "]h",
    prev = "[h",
    accept = "<LocalLeader>a",
    reject = "<LocalLeader>r",
    reject_with_reason = "<LocalLeader>x",
    accept_file = "<LocalLeader>A",
    reject_file = "<LocalLeader>R",
    diff = "<LocalLeader>d",
    edit = "<LocalLeader>e",
    comment = "<LocalLeader>c",
    changes = "<LocalLeader>w",
    choose = "<LocalLeader>", -- followed by a choice's number
  },
}

local function is_positive(value)
  return type(value) == "number" and value > 0
end

local RULES = {
  cmd = {
    "a list of words",
    function(value)
      return vim.islist(value) and type(value[1]) == "string"
    end,
  },
  side = {
    '"left" or "right"',
    function(value)
      return value == "left" or value == "right"
    end,
  },
  on_quit = {
    '"ask", "keep" or "stop"',
    function(value)
      return value == "ask" or value == "keep" or value == "stop"
    end,
  },
  width = { "a positive number", is_positive },
  input_height = { "a positive number", is_positive },
}

local given, current = {}, nil

--- What is wrong with the settings. The default stands in for each.
M.problems = {}

local function merge(into, settings, prefix)
  local is_key = prefix == "keys."
  for name, value in pairs(settings) do
    local default, rule = into[name], RULES[prefix .. name]
    local fits = not is_key and type(value) == type(default) and (not rule or rule[2](value))
    if default == nil then
      table.insert(M.problems, ("there is no setting `%s%s`"):format(prefix, name))
    elseif name == "keys" and type(value) == "table" then
      merge(default, value, "keys.")
    elseif fits or (is_key and (value == false or type(value) == "string")) then
      into[name] = value
    else
      local wanted = is_key and "a key or false" or rule and rule[1] or "a " .. type(default)
      table.insert(M.problems, ("`%s%s` must be %s"):format(prefix, name, wanted))
    end
  end
end

function M.set(settings)
  given, current = settings or given, nil
end

function M.get()
  if not current then
    current, M.problems = vim.deepcopy(DEFAULTS), {}
    merge(current, type(vim.g.baton) == "table" and vim.g.baton or {}, "")
    merge(current, given, "")
    if #M.problems > 0 then
      require("baton.text").warn(table.concat(M.problems, "; "))
    end
  end
  return current
end

--- The `baton` command with more words after it.
function M.command(...)
  return vim.list_extend(vim.deepcopy(M.get().cmd), { ... })
end

return M
