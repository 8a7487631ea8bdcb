-- A counter as it is stored. The names are those of ledger/layout.py, except for these:
--
--   inherited  usage from before the loss that `spent_for` marks
--   deaths     the header's count of them, when the stakes were last weighed
--   asked_at   when a bill last named it

local record = {}

local HOT = "<dddddddd" -- used, flying, due, and each lane's allowance
local NUMBERS = {
  "asked_at", "deaths", "inherited", "spent_for",
  "window", "period", "staked_capacity", "reports", "most", "capacity",
  "filed", "foreign", "advanced_at", "slice_end", "drained_at",
  "reported", "reported_at", "foreign_until", "heard_until", "heard_of", "probe_until",
  "paused_until", "pause_status", "pause_code", "ramp_at", "wanted_by", "wanted_until",
  "pace_line", "crowd", "crowded_at", "clock_low", "clock_high", "clock_at",
  "adopted", "adopted_at", "level", "refused_level", "lid", "cut_at", "recovers_at",
  "recovery_step", "peak", "earlier_peak", "peak_until",
}
local COUNT = #NUMBERS

function record.blank(key, gate_key)
  local c = { key = key, gate_key = gate_key, ring = "", used = 0, flying = 0, due = 0 }
  c.allow = { 0, 0, 0, 0, 0 }
  for index = 1, COUNT do
    c[NUMBERS[index]] = 0
  end
  return c
end

function record.load(key)
  local hot, cold = state.get("h:" .. key), state.get("c:" .. key)
  if not (hot or cold) then
    return nil
  end
  local values = state.decode(cold)
  state.expect(hot and #hot == 64 and #values == COUNT + 4)
  local c = { key = key, allow = { struct.unpack("<ddddd", hot, 25) } }
  c.used, c.flying, c.due = struct.unpack("<ddd", hot)
  for index = 1, COUNT do
    c[NUMBERS[index]] = values[index]
  end
  c.gate_key, c.ring, c.staked_ceilings, c.ceilings = unpack(values, COUNT + 1)
  return c
end

function record.save(c)
  local values = {}
  for index = 1, COUNT do
    values[index] = c[NUMBERS[index]]
  end
  values[COUNT + 1], values[COUNT + 2] = c.gate_key, c.ring
  values[COUNT + 3], values[COUNT + 4] = c.staked_ceilings, c.ceilings
  state.write("c:" .. c.key, values)
  state.set("h:" .. c.key, struct.pack(HOT, c.used, c.flying, c.due, unpack(c.allow, 1, 5)))
end

return record
