-- One limit of one IP or account, and whom it lets through. Mirrors ledger/counter.py.

local counter = {}

local PROBE, RECENT, RAMP_GAP, RAMP = SECOND, 5 * SECOND, 200 * MILLISECOND, 5 * SECOND
local SOON, LATER, PEAK_SPAN = 25 * MILLISECOND, 250 * MILLISECOND, 5 * MINUTE

local function exit_allowance(limit)
  return min(limit, max(5, floor(limit / 100)))
end

local function note_peak(c, used, since, now)
  c.peak = max(c.peak, used)
  if now >= c.peak_until then
    c.earlier_peak = now - since < PEAK_SPAN and c.peak or 0
    c.peak, c.peak_until = 0, now + PEAK_SPAN
  end
end

-- Bring the counter up to *now*, and say what may pass unexamined until when.
function counter.advance(c, now)
  local since, used_before = c.advanced_at, c.used
  now = max(now, since)
  c.advanced_at = now
  local due = history.expire(c, now)
  c.inherited = min(c.inherited, c.used - c.foreign)
  note_peak(c, used_before, since, now)
  if c.level > 0 then
    capacity.recover(c, now)
    due = min(due, c.recovers_at)
  end
  local paced = pace.applies(c) and pace.advance(c, used_before, since, now) or c.capacity
  if 0 < c.probe_until and c.probe_until <= now then
    c.heard_until, c.probe_until = c.probe_until + RECENT, 0
  end
  if c.reports > 0 and now < c.heard_until then
    due = min(due, c.heard_until)
  elseif c.reports > 0 then
    paced = 0
  end
  for lane = EXIT, MARKET do
    local ceiling = c.ceilings[lane + 1]
    c.allow[lane + 1] = lane < ACCOUNT and ceiling or min(ceiling, paced)
  end
  local calm_from = max(c.paused_until + RAMP, c.wanted_until, timeline.spent_until)
  c.due = now >= calm_from and c.probe_until == 0 and due or 0
end

local function full(c, excess, ceiling, lane, now)
  local window = max(ceiling, c.used, 1)
  local delay = history.frees(c, (excess - 1) % window + 1, now) - now
  if c.window ~= CAP then
    delay = delay + floor((excess - 1) / window) * c.period
  end
  return { cause = FULL, delay = delay, recheck = (lane <= ORDER or delay == 0) and SOON or LATER }
end

local function want(c, rank, ends, now)
  if now >= c.wanted_until or rank <= c.wanted_by then
    c.due, c.wanted_by, c.wanted_until = 0, rank, ends
  end
end

-- Why *units* more cannot go now. Zero units means that a hold covers the request.
function counter.wait(c, units, lane, waited, ahead, saved, now)
  if now < c.paused_until then
    return { cause = PAUSED, delay = c.paused_until - now, recheck = SECOND }
  end
  local ceiling = units > 0 and max(units, c.ceilings[lane + 1]) or c.capacity
  if now < timeline.spent_until then
    if lane ~= EXIT then
      return { cause = DAMAGED, delay = timeline.spent_until - now, recheck = SECOND }
    end
    -- What a snapshot, a client or the venue recalls of the lost usage is not the exits' spending.
    ceiling = min(ceiling, c.inherited + c.foreign + max(units, exit_allowance(ceiling)))
  end
  local starved = (waited or 0) > c.period and not pace.applies(c)
  local rank = 2 * lane + (starved and 0 or 1)
  local excess = c.used + (ahead + 1) * units - ceiling
  if excess > 0 then
    local wait = full(c, excess, ceiling, lane, now)
    if waited and (lane <= STATUS or starved) then
      want(c, rank, now + min(wait.delay, wait.recheck) + 2 * SOON, now)
    end
    return wait
  elseif lane >= STATUS and now < c.ramp_at then
    return { cause = RAMPING, delay = c.ramp_at - now, recheck = LATER }
  elseif units > 0 and now < c.wanted_until and rank > c.wanted_by then
    return { cause = YIELDING, delay = 0, recheck = SOON }
  elseif lane < ACCOUNT then
    return nil
  elseif c.probe_until > 0 then
    return { cause = PROBING, delay = 0, recheck = SOON }
  end
  return pace.applies(c) and pace.wait(c, units, lane, ahead, saved, now) or nil
end

-- Note a grant: it may be a probe, or a step of the ramp.
function counter.let_through(c, lane, now)
  local resumed = now - c.paused_until
  if lane >= STATUS and 0 <= resumed and resumed < RAMP then
    c.ramp_at = now + RAMP_GAP / 2 ^ floor(resumed / SECOND)
  end
  if lane >= ACCOUNT and c.reports > 0 and now >= c.heard_until then
    c.due, c.probe_until = 0, now + PROBE
  end
end

function counter.before_answer(c, now)
  if c.probe_until > 0 then
    c.probe_until = now
  end
  counter.advance(c, now)
end

function counter.correct(c, usage, units, sent, now)
  local used = c.used
  local is_no_news = c.foreign == 0 and usage <= used - c.flying
  if is_no_news and c.heard_of <= sent and now < min(c.heard_of + SECOND, c.heard_until) then
    if usage > c.reported then
      c.reported, c.reported_at = usage, now
    end
    return
  end
  local holds_until = history.correct(c, usage, units, sent, now)
  if holds_until then
    if c.used < used and pace.is_overloaded(c, now) then
      pace.forfeit(c)
    end
    c.due = now < c.heard_until and min(c.due, c.foreign_until) or 0
    c.heard_of, c.heard_until = sent, min(now + RECENT, holds_until)
  end
end

function counter.pause(c, ends, status, code)
  c.due = 0
  if ends > c.paused_until then
    c.paused_until, c.pause_status, c.pause_code = ends, status, code
  end
end

-- Forget any pause and learned rate, and say whether there was one.
function counter.pardon(c, now)
  local was_paused = now < c.paused_until
  c.paused_until, c.ramp_at = 0, 0
  return capacity.forget(c) or was_paused
end

function counter.is_idle(c, now)
  counter.advance(c, now)
  return c.used == 0 and c.level == 0 and now >= c.paused_until + RAMP
end

-- The fields of a `Gauge`, in order.
function counter.gauge(c, now)
  counter.advance(c, now)
  local paused, status, code = max(0, c.paused_until - now), c.pause_status, c.pause_code
  if c.gate_key == c.key and timeline.spent_until - now > paused then
    paused, status, code = timeline.spent_until - now, 0, 0
  end
  return {
    c.key, c.window, c.period, capacity.stated(c), c.capacity, c.ceilings,
    c.used, c.flying, c.foreign, c.reported, max(c.peak, c.earlier_peak, c.used),
    paused, status, code,
  }
end

return counter
