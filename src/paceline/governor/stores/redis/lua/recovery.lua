-- Joining the ledger, and finding out whether Redis has lost any of it.
--
-- A ledger that may have missed charges takes a new identity and counts as spent for a minute.
-- Each client then gives back what it remembers.

local recovery = {}

local FORMAT_KEY, FORMAT = KEYS[2], string.match(LEDGER, ":v(%d+):")
local SPENT = MINUTE
-- An empty Redis is new unless someone knows better. Running bots say so within this time.
local GRACE = 750 * MILLISECOND

-- Some hosts forbid INFO. Then this is nil, and only clients can tell of a loss.
local function info(section, name)
  local text = redis.pcall("INFO", section)
  return type(text) == "string" and string.match(text, "\n" .. name .. ":(%w+)") or nil
end

local function begin(id, spent, now)
  state.header.id, state.header.born = id, now
  timeline.spent_until = max(timeline.spent_until, now + spent)
end

local function create(id, was_used)
  redis.call("SET", FORMAT_KEY, FORMAT)
  state.header = { stepped_at = 0, swept_at = 0, next_look = 0, deaths = 0, cursor = "0" }
  local may_be_lost = was_used or (info("stats", "evicted_keys") or "0") ~= "0"
  begin(id, may_be_lost and SPENT or GRACE, wall)
end

-- *known* is the ledger that the caller last used, and *seen* the time of its last answer.
-- Returns the ledger's identity, how many of this seat's calls have run, and whether it was kept.
function recovery.join(seat, lease, known, seen)
  local format = redis.call("GET", FORMAT_KEY)
  if format and format ~= FORMAT then
    return { format = format }
  end
  local id, server = seat .. ":" .. epoch, info("server", "run_id")
  local stamp, last_epoch, calls = state.get("s:" .. seat), 0, serial
  if stamp then
    state.expect(#stamp == 16)
    last_epoch, calls = struct.unpack("<dd", stamp)
  end
  if last_epoch >= epoch then -- It comes from a connection that was given up.
    return nil
  end
  if not state.header then
    create(id, format)
  elseif server and server ~= (state.header.server or server) then
    begin(id, SPENT, timeline.now())
  elseif state.header.id == known and (calls < serial or timeline.seen < seen) then
    begin(id, SPENT, timeline.now())
  end
  local header, now = state.header, timeline.now()
  header.server = server or header.server
  if known ~= "" and known ~= header.id then
    timeline.spent_until = max(timeline.spent_until, header.born + SPENT)
  elseif expected > 0 and now > max(expected, timeline.seen) + SLACK then
    now = max(expected, timeline.seen) -- Redis's clock was set forward.
  end
  timeline.set(now)
  seats.renew(seat, now, lease)
  if not stamp then
    seats.sweep(seat, now)
  elseif known ~= header.id then -- Only the client knows which are still open, and it will say.
    flights.disown_all(seat, now + seats.SILENCE)
  end
  calls = max(calls, serial)
  state.set("s:" .. seat, struct.pack("<dd", epoch, calls))
  return { id = header.id, calls = calls, kept = stamp and known == header.id }
end

function recovery.stake(seat, now, bill)
  registry.resolve(bill, seat, now)
end

-- A request that the client still has in flight.
function recovery.reclaim(seat, now, bill, id)
  local row = flights.find(id)
  if row then
    row.owner = seat
    flights.save(row)
  else
    ledger.charge_late(seat, now, bill, id, registry.resolve(bill, seat, now))
  end
end

-- The usage that a client saw *age* ago, on a window that outlasts the spent minute.
function recovery.recall(seat, now, bill, used, age)
  local c = registry.resolve(bill, seat, now)[2]
  counter.advance(c, now)
  if used > c.used and history.expiry(c, now - age) > now then
    c.inherited, c.used = c.inherited + used - c.used, used
  end
end

return recovery
