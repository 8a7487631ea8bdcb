-- Notes and claims that processes leave for each other. Each is its expiry, and perhaps a text.

local board = {}

local function live(name, now)
  local entry = state.read(name)
  return entry[1] and now < entry[1] and entry or nil
end

function board.publish(_, now, name, lifetime, text)
  state.write("n:" .. name, { now + lifetime, text })
end

function board.collect(_, now, cursor)
  local following, names = state.page(cursor, "n:*", 200)
  local notes = {}
  for _, name in ipairs(names) do
    local note = live(name, now)
    notes[#notes + 1] = note and { string.sub(name, 3), note[2] }
  end
  return { following, notes }
end

function board.claim(_, now, name, lifetime)
  if live("k:" .. name, now) then
    return false
  end
  state.write("k:" .. name, { now + lifetime })
  return true
end

function board.drop_if_expired(name, now)
  if not live(name, now) then
    state.set(name, false)
  end
end

return board
