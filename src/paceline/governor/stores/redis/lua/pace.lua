-- Pacing of the account and market lanes on a long window. Mirrors ledger/pace.py.

local pace = {}

local LONGEST, MEMORY, LASTING, LEAD = 3600 * SECOND, 500 * MILLISECOND, 3 * SECOND, SECOND

local function is_light(units, capacity)
  return 400 * units <= max(capacity, 400)
end

local function burst(c)
  return max(1, floor(c.ceilings[MARKET + 1] / 3))
end

-- Units a second that would just reach the lane's ceiling as the window ends.
local function rate(c, lane, now)
  local ceiling = c.ceilings[lane + 1]
  local left, even_rate = max(1, ceiling - c.used), max(1, ceiling) * SECOND / c.period
  local reset = history.next_reset(c, now)
  if reset then
    local ahead = reset - now
    local behind = max(c.period - ahead, floor(c.period / 4))
    local ours = max(left / 4, left - c.foreign * ahead / behind)
    local spread = ours * SECOND / max(ahead - LEAD, LEAD / 10)
    local may_spill = history.expiry(c, now + LEAD / 4) > reset + SECOND
    return may_spill and min(spread, even_rate) or spread
  end
  return min(even_rate, left * SECOND / max(history.frees(c, 1, now) - now, 1))
end

function pace.applies(c)
  return history.LONG <= c.period and c.period <= LONGEST and c.window <= ROLLING
end

function pace.is_overloaded(c, now)
  return now - c.crowded_at <= LASTING
end

-- Earn credit for idle time. Returns the usage up to which nobody need be paced.
function pace.advance(c, used_before, since, now)
  local credit = max(0, c.pace_line / 1000 - used_before)
  if not pace.is_overloaded(c, now) then
    credit = credit + max(0, used_before - c.used)
  end
  -- Not rounded: calls come microseconds apart, and the errors would add up.
  local crowd = c.crowd * math.exp((since - now) / MEMORY)
  local idle = now - since - (c.crowd - crowd)
  c.crowd = crowd
  if idle > 0 and credit < burst(c) then
    credit = credit + rate(c, MARKET, now) * idle / SECOND
  end
  c.pace_line = floor(1000 * (c.used + min(credit, burst(c))))
  return floor(c.pace_line / 1000)
end

function pace.wait(c, units, lane, ahead, saved, now)
  local missing = ahead * units + min(units, burst(c)) - max(0, c.pace_line / 1000 - c.used)
  if missing <= 0 then
    return nil
  end
  local reset, ceiling = history.next_reset(c, now), c.ceilings[lane + 1]
  if reset and not is_light(units, c.capacity) then
    local kept = ceiling * min(0.06, 0.5 * (reset - now - LEAD) / c.period)
    if c.used + units + kept > ceiling then
      return { cause = YIELDING, delay = 0, recheck = MEMORY / 4 }
    end
  end
  missing = missing - saved
  if missing <= 0 then
    return nil
  end
  local has_room = c.used + units <= c.ceilings[MARKET + 1]
  local earning = rate(c, has_room and MARKET or lane, now)
  return {
    cause = PACED,
    delay = min(floor(missing / earning * SECOND), reset and reset - now or c.period),
    recheck = MEMORY / 2,
    missing = missing,
    share = earning / max(1, c.crowd / MEMORY - 0.125),
  }
end

function pace.join(c, busy, now)
  c.crowd = c.crowd + min(busy, MEMORY)
  if c.crowd > MEMORY * 3 / 4 then
    c.crowded_at = now
  end
end

function pace.forfeit(c)
  c.pace_line, c.due = 0, 0
end

return pace
