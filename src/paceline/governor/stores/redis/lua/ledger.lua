-- Reserve and settle. Mirrors ledger/ledger.py. Operations take the caller's seat and the time.

local ledger = {}

local LONGEST_PAUSE = 4 * DAY
local FIRST_TURN = { ahead = 0, saved = {}, busy = {}, lease = 0 }
-- Fields read by one step of a listing, which keeps Redis free for other callers.
local PAGE = 200

local function has_room(c, lane, room, now)
  return now < c.due and c.used + room <= c.allow[lane + 1]
end

local function outranks(wait, other)
  if (wait.cause >= FULL) ~= (other.cause >= FULL) then
    return wait.cause >= FULL
  end
  return wait.delay > other.delay
end

local function covered(hold, charge)
  return hold and min(charge.units, hold.units[charge.key] or 0) or 0
end

local function check(bill, route, turn, hold, now)
  local longest = nil
  for position, charge in ipairs(bill.charges) do
    local c, room, busy = route[position], max(charge.units, 1), turn.busy[position] or 0
    if busy > 0 or not has_room(c, bill.lane, room * (turn.ahead + 1), now) then
      counter.advance(c, now)
      if busy > 0 then
        pace.join(c, busy, now)
      end
      local units, saved = room - covered(hold, charge), turn.saved[position] or 0
      local ahead = charge.units > 0 and not charge.refundable and turn.ahead or 0
      local wait = counter.wait(c, units, bill.lane, turn.waited, ahead, saved, now)
      if wait and (not longest or outranks(wait, longest)) then
        longest, wait.position = wait, position
      end
    end
  end
  if not longest and turn.ahead > 0 then
    return { cause = YIELDING, delay = 0, recheck = 0, position = 1 }
  end
  return longest
end

-- Charge every limit that *bill* touches and return nothing, or none of them and return why.
function ledger.reserve(seat, now, bill, id, turn)
  local route = registry.resolve(bill, seat, now)
  for position, c in ipairs(route) do
    if not (turn or has_room(c, bill.lane, max(bill.charges[position].units, 1), now)) then
      turn = FIRST_TURN
    end
  end
  local row = { id = id, since = now, owner = seat, lasts = bill.flight }
  if not turn then
    flights.add(row, bill, route)
    return nil
  end
  local hold = flights.held(turn.hold, now)
  local wait = check(bill, route, turn, hold, now)
  if wait and not turn.force then
    return wait
  end
  if turn.lease > 0 then
    row.owner, row.lasts, row.is_hold = flights.NOBODY, turn.lease, true
  end
  flights.add(row, bill, route)
  for position, charge in ipairs(bill.charges) do
    counter.let_through(route[position], bill.lane, now)
    if covered(hold, charge) > 0 then
      flights.draw(hold, route[position], covered(hold, charge))
    end
  end
  return nil
end

local function start_pause(route, pause, sent, answered)
  local c, ends = route[pause.position], { answered + pause.duration }
  if 0 <= sent - c.paused_until and sent - c.paused_until < pause.duration then
    ends[#ends + 1] = answered + pause.repeated
  end
  local low = venue_clock.offset(route[1], answered)
  if pause.until_venue > 0 and low then
    ends[#ends + 1] = pause.until_venue - low
  end
  if pause.window_of then
    ends[#ends + 1] = history.expiry(route[pause.window_of], answered)
  end
  local credible = nil
  for _, time in ipairs(ends) do
    if time <= answered + LONGEST_PAUSE then
      credible = max(credible or time, time)
    end
  end
  pauses.start(c.key, credible or answered + LONGEST_PAUSE, pause.status, pause.code)
end

-- Slow the counter behind a refusal, unless the reply's own figures account for it.
local function cut(route, outcome, sent, now)
  local pause, fullest = outcome.pause, nil
  local named = pause.position > 1 and pause.position or pause.window_of or 1
  for position = max(named, 2), named > 1 and named or #route do
    local c = route[position]
    if (outcome.usage[position] or 0) >= capacity.stated(c) then
      return
    end
    local is_fuller = not fullest or c.used / c.capacity > fullest.used / fullest.capacity
    if capacity.may_cut(c) and is_fuller then
      fullest = c
    end
  end
  if fullest then
    local resumes = route[pause.position].paused_until
    capacity.cut(fullest, sent, resumes, max(resumes - now, pause.repeated), now)
  end
end

local function learn(bill, route, outcome, sent, answered, now)
  if outcome.venue_time then
    venue_clock.learn(route[1], outcome.venue_time, sent, answered)
    if outcome.pause then -- Again, now that the venue's clock is better known.
      start_pause(route, outcome.pause, sent, answered)
    end
  end
  for position, stated in pairs(outcome.capacities) do
    capacity.adopt(route[position], stated, now)
  end
  for position, charge in ipairs(bill.charges) do
    local c, units = route[position], charge.units
    if outcome.fate == "succeeded" and charge.refundable then
      c.used, units = c.used - units, 0
    end
    if outcome.usage[position] and now - answered < c.period then
      counter.correct(c, outcome.usage[position], units, sent, now)
    end
  end
  if outcome.pause then
    cut(route, outcome, sent, now)
  end
end

-- Charge a request that has no row: it left on an allowance, or its row has ended or was lost.
function ledger.charge_late(seat, now, bill, id, route)
  for position, c in ipairs(route) do
    c.inherited = c.inherited + bill.charges[position].units
  end
  return flights.add({ id = id, since = now, owner = seat, lasts = bill.flight }, bill, route)
end

-- End a grant whose reply came *late* before this call was sent. After an outage that is long ago.
function ledger.settle(seat, now, bill, id, sent, late, outcome)
  local row, fate, answered = flights.find(id), outcome and outcome.fate, now - late
  if fate == "unsent" then
    return row and flights.finish(row, now, false)
  end
  local route = registry.resolve(bill, seat, now)
  if not row then
    local landed = fate == "abandoned" and answered + bill.flight or answered
    for position, c in ipairs(route) do
      if c.window ~= BUCKET and history.expiry(c, landed) <= now then
        bill.charges[position].units = 0
      end
    end
    row = ledger.charge_late(seat, now, bill, id, route)
  end
  if fate == "abandoned" then
    return flights.disown(row, now)
  end
  sent = min(sent, answered)
  if outcome and outcome.pause then
    start_pause(route, outcome.pause, sent, answered)
  end
  for position = 2, #route do
    local c = route[position]
    if now >= c.due then
      counter.before_answer(c, now)
    end
    c.flying = c.flying - bill.charges[position].units
  end
  state.set(id, false)
  if outcome then
    learn(bill, route, outcome, sent, answered, now)
  end
end

function ledger.release(_, now, id)
  local hold = flights.held(id, now)
  return hold and flights.finish(hold, now, false)
end

-- One page of a listing: the next cursor, and what *describe* makes of each counter, if anything.
local function page(cursor, prefix, describe)
  local following, names = state.page(cursor, "c:*", PAGE)
  local found = {}
  for _, name in ipairs(names) do
    if string.sub(name, 3, 2 + #prefix) == prefix then
      found[#found + 1] = describe(registry.find(string.sub(name, 3))) or nil
    end
  end
  return { following, found }
end

function ledger.pardon(_, now, cursor, venue)
  if cursor == "0" then
    pauses.pardon(venue, now)
  end
  return page(cursor, venue .. "/", function(c)
    return counter.pardon(c, now) and c.key
  end)
end

function ledger.survey(_, now, cursor)
  return page(cursor, "", function(c)
    return counter.gauge(c, now)
  end)
end

return ledger
