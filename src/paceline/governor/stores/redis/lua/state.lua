-- The ledger is one hash, so that Redis keeps or loses it whole. Its fields:
--
--   time      when the last call ran, ledger time's lead over Redis's clock, and `spent_until`
--   header    the ledger's identity, and how far sweeping has come
--   seats     when each process's lease ends       s:SEAT   the stamp of its next call
--   pauses    by counter, for clients to remember  pardons  when each venue was last reset
--   h:KEY     a counter's hot part, for quick.lua  c:KEY    the rest of it     t:KEY  its stakes
--   f:ID      a flight or a hold                   n:NAME   a note             k:NAME a claim
--
-- Any change to these is a new format. Writes wait for `commit`, so an error leaves no half.

local state = { GARBLED = "paceline: the ledger is garbled" }

local fields, changed = {}, {}

function state.fetch(names)
  for index, value in ipairs(redis.call("HMGET", LEDGER, unpack(names))) do
    if fields[names[index]] == nil then
      fields[names[index]] = value
    end
  end
end

-- A field's text, or false.
function state.get(name)
  if fields[name] == nil then
    fields[name] = redis.call("HGET", LEDGER, name)
  end
  return fields[name]
end

function state.set(name, text)
  if fields[name] ~= text then
    fields[name], changed[name] = text, true
  end
end

function state.expect(is_sound)
  if not is_sound then
    error(state.GARBLED, 0)
  end
end

function state.decode(text)
  local is_read, value = pcall(cmsgpack.unpack, text)
  state.expect(is_read and type(value) == "table")
  return value
end

-- A field that holds a table, which is empty if the field is missing.
function state.read(name)
  local text = state.get(name)
  return text and state.decode(text) or {}
end

function state.write(name, value)
  state.set(name, cmsgpack.pack(value))
end

-- About *count* fields from *cursor* on. Returns the next cursor, "0" at the end, and the names.
function state.page(cursor, pattern, count)
  local page, names = redis.call("HSCAN", LEDGER, cursor, "MATCH", pattern, "COUNT", count), {}
  for index = 1, #page[2], 2 do
    local name = page[2][index]
    if fields[name] == nil then
      fields[name] = page[2][index + 1]
    end
    if fields[name] then
      names[#names + 1] = name
    end
  end
  return page[1], names
end

-- The names of all fields with this two-character prefix, unwritten ones included.
function state.all(prefix)
  local cursor, names = "0", {}
  repeat
    cursor = state.page(cursor, prefix .. "*", 10000)
  until cursor == "0"
  for name, text in pairs(fields) do
    if text and string.sub(name, 1, 2) == prefix then
      names[#names + 1] = name
    end
  end
  return names
end

local function in_batches(command, arguments)
  for first = 1, #arguments, 1000 do -- `unpack` is bounded by Lua's stack.
    redis.call(command, LEDGER, unpack(arguments, first, min(first + 999, #arguments)))
  end
end

function state.commit()
  local kept, dropped = {}, {}
  for name in pairs(changed) do
    if fields[name] then
      kept[#kept + 1] = name
      kept[#kept + 1] = fields[name]
    else
      dropped[#dropped + 1] = name
    end
  end
  -- A Redis that is out of memory refuses a script's first write, and then none.
  in_batches("HSET", kept)
  in_batches("HDEL", dropped)
end

return state
