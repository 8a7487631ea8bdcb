-- What is in flight or on hold. Mirrors ledger/flights.py.
--
-- A row is `since`, `lasts` and `owner`, which a sweep reads of thousands, and then a packed body
-- with `is_hold` and `units` by counter.

local flights = {}

local HEAD, HEAD_BYTES = "<ddc14", 30
-- In place of a seat, if nobody will settle the row.
flights.NOBODY = string.rep("-", 14)

local NOBODY, LONGEST_FLIGHT = flights.NOBODY, 10 * MINUTE
-- Ending a row late errs on the safe side, and a long script would look like an outage.
local MOST_PER_SWEEP = 200

local function head(id)
  local text = state.get(id)
  if not text then
    return nil
  end
  state.expect(#text > HEAD_BYTES)
  local since, lasts, owner = struct.unpack(HEAD, text)
  return { id = id, since = since, lasts = lasts, owner = owner }
end

local function with_body(row)
  local body = state.decode(string.sub(state.get(row.id), HEAD_BYTES + 1))
  state.expect(body.units)
  row.is_hold, row.units = body.is_hold, body.units
  return row
end

function flights.find(id)
  local row = head(id)
  return row and with_body(row)
end

function flights.save(row)
  local body = row.units and cmsgpack.pack({ is_hold = row.is_hold, units = row.units })
    or string.sub(state.get(row.id), HEAD_BYTES + 1)
  state.set(row.id, struct.pack(HEAD, row.since, row.lasts, row.owner) .. body)
  if row.owner == NOBODY then
    state.header.next_look = min(state.header.next_look, row.since + row.lasts)
  end
end

-- Charge a bill's counters, and keep a row for it.
function flights.add(row, bill, route)
  row.units = {}
  for position = 2, #route do
    local c, units = route[position], bill.charges[position].units
    c.used, c.flying = c.used + units, c.flying + units
    row.units[c.key] = (row.units[c.key] or 0) + units
  end
  flights.save(row)
  return row
end

function flights.held(id, now)
  local row = id and flights.find(id)
  return row and row.is_hold and now < row.since + row.lasts and row or nil
end

-- Take units off a hold, now that a flight stands for them.
function flights.draw(hold, c, units)
  hold.units[c.key] = hold.units[c.key] - units
  c.used, c.flying = c.used - units, c.flying - units
  flights.save(hold)
end

function flights.disown(row, not_before)
  row.owner, row.lasts = NOBODY, max(row.lasts, not_before - row.since)
  flights.save(row)
end

-- Book a row as answered at *now*, or else give its units back.
function flights.finish(row, now, is_spent)
  for key, units in pairs(row.units) do
    local c = registry.find(key)
    if c then
      counter.advance(c, now)
      c.flying = c.flying - units
      c.used = is_spent and c.used or c.used - units
    end
  end
  state.set(row.id, false)
end

local function holds_open(row)
  for key in pairs(row.units) do
    local c = registry.find(key)
    if c and c.window == CAP then
      return true
    end
  end
  return false
end

function flights.disown_all(seat, not_before)
  for _, id in ipairs(state.all("f:")) do
    local row = head(id)
    if row.owner == seat then
      flights.disown(row, not_before)
    end
  end
end

function flights.sweep(seats, last_sweep, now)
  local orphans = {}
  for _, id in ipairs(state.all("f:")) do
    local row = head(id)
    if row.owner ~= NOBODY then
      local is_lost = now - row.since > LONGEST_FLIGHT and not holds_open(with_body(row))
      if is_lost or not seats[row.owner] then
        flights.disown(row, last_sweep)
      end
    end
    if row.owner == NOBODY then
      row.ends = row.since + row.lasts
      orphans[#orphans + 1] = row
    end
  end
  table.sort(orphans, function(one, other)
    return one.ends < other.ends
  end)
  state.header.next_look = now + MINUTE
  for count, row in ipairs(orphans) do
    if row.ends > now or count > MOST_PER_SWEEP then
      state.header.next_look = min(state.header.next_look, row.ends)
      break
    end
    with_body(row)
    flights.finish(row, row.ends, not row.is_hold)
  end
end

return flights
