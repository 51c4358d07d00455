-- Runs the plugin's unit tests, which need no server: `nvim --clean -l tests/nvim/unit/run.lua`.
-- Each `*_test.lua` returns its tests by name. A test is given `same(actual, expected)`.
local here = vim.fs.dirname(vim.fs.abspath(arg[0]))
vim.opt.runtimepath:prepend(vim.fs.normalize(here .. "/../../../editors/nvim"))

local function same(actual, expected)
  if not vim.deep_equal(actual, expected) then
    error(("expected %s\n     got %s"):format(vim.inspect(expected), vim.inspect(actual)), 2)
  end
end

local passed, failed = 0, 0
for _, file in ipairs(vim.fn.readdir(here)) do
  for name, test in vim.spairs(vim.endswith(file, "_test.lua") and dofile(here .. "/" .. file) or {}) do
    math.randomseed(1)
    local ok, why = pcall(test, same)
    passed, failed = passed + (ok and 1 or 0), failed + (ok and 0 or 1)
    io.write(ok and "" or ("FAILED %s: %s\n%s\n"):format(file, name, why))
  end
end
io.write(("%d passed, %d failed\n"):format(passed, failed))
os.exit((failed > 0 or passed == 0) and 1 or 0)
