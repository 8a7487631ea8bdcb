-- When a counter's usage stops counting. Mirrors ledger/history.py.
--
-- The ring is a string of packed pairs of (answered by, units), oldest first.

local history = { LONG = 30 * SECOND }

local SLICES, RING_SLOTS, SLOT_BYTES = 60, 64, 16

local function boundary_after(time, offset, period)
  return time + period - (time + offset) % period
end

local function alignment(c, now)
  if c.window == FIXED then
    return venue_clock.offset(c.gate, now)
  end
end

local function expiry(c, answered, low, high)
  if not low then
    return answered + c.period
  end
  return min(answered + c.period, boundary_after(answered, high, c.period) + high - low)
end

-- The latest end of any window that a request answered then can have landed in.
function history.expiry(c, answered)
  return expiry(c, answered, alignment(c, answered))
end

function history.next_reset(c, now)
  local low, high = alignment(c, now)
  if low and 2 * (high - low) <= c.period then
    return boundary_after(now, low, c.period)
  end
  return nil
end

local function report_ends(c, sent, now)
  local low, high = alignment(c, now)
  if not low or 2 * (high - low) > c.period then
    return now + c.period
  end
  local ends = boundary_after(sent, low, c.period)
  if c.period >= history.LONG then
    local doubtful = floor((low + high) / 2) - venue_clock.PRIOR_DOUBT
    return min(boundary_after(sent, doubtful, c.period), ends)
  end
  return ends
end

local function file(c, answered, units)
  c.filed = c.filed + units
  if #c.ring == RING_SLOTS * SLOT_BYTES then -- Moving units later is always safe.
    units = units + struct.unpack("<d", c.ring, #c.ring - 7)
    c.ring = string.sub(c.ring, 1, -SLOT_BYTES - 1)
  end
  c.ring = c.ring .. struct.pack("<dd", answered, units)
end

local function turn_ring(c, own, now)
  local low, high = alignment(c, now)
  if now >= c.slice_end then
    if own > c.filed then
      file(c, c.slice_end - 1, own - c.filed)
    end
    c.slice_end = now + floor(c.period / SLICES)
    if low then
      c.slice_end = min(c.slice_end, boundary_after(now, high, c.period))
    end
  end
  while c.ring ~= "" do
    local answered, units = struct.unpack("<dd", c.ring)
    local ends = expiry(c, answered, low, high)
    if ends > now then
      return own, min(ends, c.slice_end)
    end
    own, c.filed, c.ring = own - units, c.filed - units, string.sub(c.ring, SLOT_BYTES + 1)
  end
  return own, c.slice_end
end

local function drain(c, level, now)
  local drained = min(level, floor((now - c.drained_at) * c.capacity / c.period))
  level = level - drained
  c.drained_at = level ~= 0 and c.drained_at + ceil(drained * c.period / c.capacity) or now
  c.filed, c.ring, c.slice_end = 0, "", now + 1
  return level
end

-- Drop what no longer counts, and return when to do so next.
function history.expire(c, now)
  local own, due = c.used - c.flying - c.foreign, 0
  if now >= c.foreign_until then
    c.foreign, c.reported = 0, 0
  end
  if c.window == CAP then
    own, c.filed, c.ring = 0, 0, ""
  elseif c.window == BUCKET then
    own = drain(c, own, now)
  else
    own, due = turn_ring(c, own, now)
  end
  if c.reported > 0 and c.window == FIXED then
    c.foreign = max(c.foreign, c.reported - own)
  end
  c.used = c.flying + own + c.foreign
  return c.reported > 0 and min(due, c.foreign_until) or due
end

-- Take the venue's figure. Returns false if it may belong to a window that has ended.
function history.correct(c, usage, units, sent, now)
  local ends = report_ends(c, sent, now)
  if ends <= now then
    return false
  end
  local foreign, own = c.foreign, c.used - c.flying - c.foreign
  if sent < c.reported_at then
    foreign = max(0, foreign - units)
  end
  if usage - own >= foreign or c.window == FIXED then
    c.foreign_until = ends
  end
  foreign = max(foreign, usage - own)
  if usage > c.reported then
    c.reported, c.reported_at = usage, now
  end
  c.used, c.foreign = c.used + foreign - c.foreign, foreign
  return ends
end

-- The soonest that *units* of the present usage can have expired.
function history.frees(c, units, now)
  if c.window == CAP then
    return now
  elseif c.window == BUCKET then
    return max(now, c.drained_at + ceil(units * c.period / c.capacity))
  end
  local low, high = alignment(c, now)
  local parts = {
    { c.foreign_until, c.foreign },
    { expiry(c, c.slice_end - 1, low, high), c.used - c.flying - c.filed - c.foreign },
    { expiry(c, now, low, high), c.flying },
  }
  local listed = 0
  for slot = 1, #c.ring, SLOT_BYTES do
    local answered, filed = struct.unpack("<dd", c.ring, slot)
    parts[#parts + 1], listed = { expiry(c, answered, low, high), filed }, listed + filed
    if listed >= units then -- Later slices expire no sooner.
      break
    end
  end
  table.sort(parts, function(one, other)
    return one[1] < other[1]
  end)
  for _, part in ipairs(parts) do
    units = units - part[2]
    if units <= 0 then
      return part[1]
    end
  end
  return expiry(c, now, low, high)
end

return history
