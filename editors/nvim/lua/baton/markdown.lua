-- Markdown as rows, read as it streams. Each message is read alone, so an open fence ends with it, and the
-- work for a delta does not grow with the transcript, as it would with one parser over the whole buffer.
local text = require("baton.text")

local M = {}

local LONGEST_ROW = 2000 -- bytes; Neovim redraws a longer line too slowly, so it is broken

--- A document is its finished `rows`, the unfinished `tail`, and the open `fence` if there is one.
function M.new()
  return { rows = {}, tail = "" }
end

--- The row for a line, and the fence that is open after it.
local function read(line, fence)
  local marks, rest = line:match("^%s*(```+)([^`]*)$")
  if not marks then
    marks, rest = line:match("^%s*(~~~+)(.*)$")
  end
  if fence and not (marks and vim.startswith(marks, fence.marks) and not rest:find("%S")) then
    return { text = line, background = "BatonCode", code = fence }, fence
  elseif not marks then
    return { text = line, prose = true }, nil
  end
  local spans = { { 0, #line - #rest, conceal = "" }, { #line - #rest, #line, "BatonMuted" } }
  local opened = not fence and { marks = marks, language = rest:match("%S+") or "" } or nil
  return { text = line, background = "BatonCode", spans = spans }, opened
end

local function finish(document, line)
  document.rows[#document.rows + 1], document.fence = read(line, document.fence)
end

local function finish_overflow(document, line)
  local at = 1
  while #line - at >= LONGEST_ROW do
    local piece = line:sub(at, at + LONGEST_ROW)
    local size = piece:match("^.+() ") or piece:match("^.+()[^\128-\191]") or LONGEST_ROW
    finish(document, piece:sub(1, size - 1))
    at = at + size - (piece:byte(size) == 32 and 0 or 1)
  end
  return line:sub(at)
end

function M.append(document, more)
  local source, at = document.tail .. text.without_nul(more), 1
  while true do
    local ending = source:find("\n", at, true)
    if not ending then
      break
    end
    finish(
      document,
      finish_overflow(document, source:sub(at, ending - (source:byte(ending - 1) == 13 and 2 or 1)))
    )
    at = ending + 1
  end
  document.tail = finish_overflow(document, source:sub(at))
  return document
end

--- The rows so far, without blank ones at either end.
function M.rows(document)
  local rows = {}
  for _, row in ipairs(document.rows) do
    if #rows > 0 or row.text ~= "" then
      rows[#rows + 1] = row
    end
  end
  rows[#rows + 1] = read(document.tail, document.fence)
  while #rows > 0 and rows[#rows].text == "" do
    rows[#rows] = nil
  end
  return rows
end

local INLINE = {
  ["`"] = { { "^(`+)(.-[^`])%1", "BatonLiteral" } },
  ["*"] = { { "^(%*%*)(%S.-)%*%*", "@markup.strong" }, { "^(%*)([^%s*][^*]-)%*%f[^%w*]", "@markup.italic" } },
  ["_"] = { { "^(_)([^%s_][^_]-)_%f[^%w_]", "@markup.italic" } },
  ["~"] = { { "^(~~)(%S.-)~~", "@markup.strikethrough" } },
}

--- The last byte of the span that begins at `at`, if one does.
local function inline_at(line, at, spans, inner)
  local sign = line:sub(at, at)
  if sign == "[" then
    local _, last, label = line:find("^(%b[])%b()", at)
    if last then -- the address stays in view, so that a link cannot pose as another
      table.insert(spans, { at, at + #label - 2, "@markup.link.label" })
      table.insert(spans, { at + #label - 1, last, "BatonMuted" })
    end
    return last
  elseif sign ~= "`" and line:sub(at - 1, at - 1):find("[%w_*/\\]") then
    return nil
  end
  for _, rule in ipairs(INLINE[sign]) do
    local _, last, marks, body = line:find(rule[1], at)
    if last and (sign == "`" or not body:find("%s$")) then
      local from, to = at - 1 + #marks, last - #marks
      vim.list_extend(
        spans,
        { { at - 1, from, conceal = "" }, { from, to, rule[2] }, { to, last, conceal = "" } }
      )
      if sign ~= "`" then
        inner(line:sub(1, to), from + 1, spans)
      end
      return last
    end
  end
end

local function inline(line, at, spans)
  at = line:find("[`*_~[]", at)
  while at do
    at = line:find("[`*_~[]", (inline_at(line, at, spans, inline) or at) + 1)
  end
  return spans
end

--- The highlights of emphasis, code and links alone.
function M.inline(line)
  return inline(line, 1, {})
end

--- The highlights of a line outside code blocks.
function M.spans(line)
  local heading, bullet = line:match("^#+ "), line:match("^%s*()[-*+] ")
  local number = line:match("^%s*%d+[.)] ")
  local spans = {}
  if heading then
    spans = { { 0, #heading, conceal = "" }, { 0, #line, "@markup.heading" } }
  elseif line:find("^%s*>") then
    spans = { { 0, #line, "@markup.quote" } }
  elseif line:find("^[-|:%s]+$") then
    return { { 0, #line, "BatonMuted" } }
  elseif bullet then
    spans = { { bullet - 1, bullet, "@markup.list", conceal = "•" } }
  elseif number then
    spans = { { 0, #number, "@markup.list" } }
  end
  return inline(line, (bullet or 0) + 1, spans)
end

return M
