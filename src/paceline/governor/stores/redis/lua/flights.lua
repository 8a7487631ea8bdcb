-- What is in flight or on hold. Mirrors ledger/flights.py.
--
-- A row has `since`, `owner` (a seat, or "" if nobody will settle it), `lasts`, `is_hold`, and
-- `units` by counter.

local flights = {}

local LONGEST_FLIGHT = 10 * MINUTE

function flights.find(id)
  local text = state.get(id)
  if not text then
    return nil
  end
  local row = state.decode(string.sub(text, 9))
  state.expect(row.units)
  row.id, row.since = id, struct.unpack("<d", text)
  return row
end

function flights.save(row)
  local body = { owner = row.owner, lasts = row.lasts, is_hold = row.is_hold, units = row.units }
  state.set(row.id, struct.pack("<d", row.since) .. cmsgpack.pack(body))
  if row.owner == "" then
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
  row.owner, row.lasts = "", max(row.lasts, not_before - row.since)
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
    local row = flights.find(id)
    if row.owner == seat then
      flights.disown(row, not_before)
    end
  end
end

function flights.sweep(seats, last_sweep, now)
  local over = {}
  state.header.next_look = now + MINUTE
  for _, id in ipairs(state.all("f:")) do
    local row = flights.find(id)
    if row.owner ~= "" then
      local is_lost = now - row.since > LONGEST_FLIGHT and not holds_open(row)
      if is_lost or not seats[row.owner] then
        row.owner, row.lasts = "", max(row.lasts, last_sweep - row.since)
      end
    end
    if row.owner == "" and row.since + row.lasts <= now then
      over[#over + 1] = row
    elseif row.owner == "" then
      flights.save(row)
    end
  end
  table.sort(over, function(one, other)
    local gap = (one.since + one.lasts) - (other.since + other.lasts)
    return gap < 0 or (gap == 0 and one.id < other.id)
  end)
  for _, row in ipairs(over) do
    flights.finish(row, row.since + row.lasts, not row.is_hold)
  end
end

return flights
