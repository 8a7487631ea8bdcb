-- The list of running pauses. Every client keeps a copy, so that a ban outlives Redis's data.

local pauses = {}

local function venue_of(key)
  return string.match(key, "^[^/]*")
end

function pauses.start(key, ends, status, code)
  local c, running = registry.find(key), state.read("pauses")
  if c then
    counter.pause(c, ends, status, code)
  end
  if not running[key] or running[key][1] < ends then
    running[key] = { ends, status, code }
    state.write("pauses", running)
  end
end

-- By counter: the time left, the HTTP status and the venue's code.
function pauses.list(now)
  local running, listed = state.read("pauses"), {}
  for key, pause in pairs(running) do
    if pause[1] > now then
      listed[#listed + 1] = { key, pause[1] - now, pause[2], pause[3] }
    else
      running[key] = nil
    end
  end
  state.write("pauses", running)
  return listed
end

-- Take back what a client remembers, unless the venue was reset since it last heard.
function pauses.restore(_, now, remembered)
  local pardons = state.read("pardons")
  for _, pause in ipairs(remembered) do
    local key, left, status, code, age = unpack(pause)
    if (pardons[venue_of(key)] or 0) < now - age then
      pauses.start(key, now + left, status, code)
    end
  end
end

function pauses.pardon(venue, now)
  local running, pardons = state.read("pauses"), state.read("pardons")
  for key in pairs(running) do
    if venue_of(key) == venue then
      running[key] = nil
    end
  end
  pardons[venue] = now
  state.write("pauses", running)
  state.write("pardons", pardons)
end

return pauses
