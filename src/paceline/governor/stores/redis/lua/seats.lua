-- Who is alive. A process renews the lease on its seat, and clears up after those who did not.

local seats = {}

local SWEEP_EVERY = 900 * MILLISECOND
-- If nobody at all was heard for this long, the fault may be Redis's: all get as long to return.
seats.SILENCE = 2 * SECOND

local function drop_dead(leases, now)
  local header = state.header
  for seat, ends in pairs(leases) do
    if ends > header.swept_at and now - header.swept_at > seats.SILENCE then
      leases[seat] = max(ends, now + seats.SILENCE)
    elseif ends <= now then
      leases[seat] = nil
      state.set("s:" .. seat, false)
      header.deaths, header.next_look = header.deaths + 1, now
    end
  end
  state.write("seats", leases)
end

-- A few fields at a time, round and round.
local function tidy(now)
  local cursor, names = state.page(state.header.cursor, "[cnk]:*", 100)
  state.header.cursor = cursor
  for _, name in ipairs(names) do
    if string.sub(name, 1, 1) == "c" then
      registry.drop_if_unused(string.sub(name, 3), now)
    else
      board.drop_if_expired(name, now)
    end
  end
end

function seats.sweep(_, now)
  local leases, header = state.read("seats"), state.header
  drop_dead(leases, now)
  if now >= header.next_look then
    flights.sweep(leases, header.swept_at, now)
  end
  tidy(now)
  header.swept_at = now
end

-- With no *lease*, the process is leaving, and the next sweep ends its seat.
function seats.renew(seat, now, lease)
  local leases = state.read("seats")
  leases[seat] = lease > 0 and now + lease or 0
  state.write("seats", leases)
end

-- Returns what a client must know if Redis is lost: the pauses, and the usage of *keys*.
function seats.beat(seat, now, lease, keys)
  if now - state.header.swept_at >= SWEEP_EVERY then
    seats.renew(seat, now, max(lease, 1))
    seats.sweep(seat, now)
  end
  seats.renew(seat, now, lease)
  local usage = {}
  for index, key in ipairs(keys) do
    local c = registry.find(key)
    if c and now >= c.due then
      counter.advance(c, now)
    end
    usage[index] = c and c.used or 0
  end
  return { spent = max(0, timeline.spent_until - now), pauses = pauses.list(now), usage = usage }
end

return seats
