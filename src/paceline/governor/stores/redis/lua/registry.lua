-- Which counters exist, and on whose terms. Mirrors ledger/registry.py.
--
-- A counter's stakes are lines of text: a seat, and its terms as ten numbers. Those of dead seats
-- are dropped when the counter is next read, so that a death costs the same with any number.

local registry = {}

local counters = {}

local function parse(text)
  local words = {}
  for word in string.gmatch(text, "%d+") do
    words[#words + 1] = tonumber(word)
  end
  state.expect(#words == 10)
  return words
end

local function set_terms(c, words)
  c.window, c.period, c.staked_capacity, c.reports, c.most = unpack(words)
  c.staked_ceilings = { unpack(words, 6) }
end

-- `Terms.strictest`.
local function tighten(c, words)
  local window, period, limit, reports, most = unpack(words)
  if window ~= c.window or (window == FIXED and period ~= c.period) then
    c.window = ROLLING
  end
  c.most = min(max(c.most, c.staked_capacity), max(most, limit))
  c.period, c.reports = max(c.period, period), max(c.reports, reports)
  c.staked_capacity = min(c.staked_capacity, limit)
  for lane, ceiling in ipairs(c.staked_ceilings) do
    c.staked_ceilings[lane] = min(ceiling, words[5 + lane])
  end
end

-- Put *stakes* in force. A counter with none keeps its last terms.
local function restate(c, stakes)
  state.set("t:" .. c.key, stakes ~= "" and stakes)
  local weigh = set_terms
  for terms in string.gmatch(stakes, " ([^\n]+)") do
    weigh(c, parse(terms))
    weigh = tighten
  end
  capacity.apply(c)
end

local function withdraw(c, is_gone)
  local stakes = state.get("t:" .. c.key) or ""
  local kept = string.gsub(stakes, "(%x+) [^\n]+\n", function(seat)
    return is_gone(seat) and ""
  end)
  if kept ~= stakes then
    restate(c, kept)
  end
end

local function catch_up(c)
  if c.deaths ~= state.header.deaths then
    local seats = state.read("seats")
    c.deaths = state.header.deaths
    withdraw(c, function(seat)
      return not seats[seat]
    end)
  end
  if c.spent_for ~= timeline.spent_until then
    c.spent_for, c.inherited, c.due = timeline.spent_until, c.used - c.foreign, 0
  end
end

function registry.find(key)
  local c = counters[key]
  if c == nil then
    c = record.load(key) or false
    counters[key] = c
    if c then
      c.gate = registry.find(c.gate_key)
    end
  end
  if c then
    catch_up(c)
  end
  return c
end

local function make(key, gate)
  local c = record.blank(key, gate and gate.key or key)
  local pause = state.read("pauses")[key]
  if pause then -- A client recalled it after a loss.
    counter.pause(c, unpack(pause))
  end
  c.gate, c.deaths, c.spent_for = gate or c, state.header.deaths, timeline.spent_until
  counters[key] = c
  return c
end

-- The counters of a bill, made and staked if need be. The first is the gate.
function registry.resolve(bill, seat, now)
  local names, route = {}, {}
  for _, charge in ipairs(bill.charges) do
    if counters[charge.key] == nil then
      local count = #names
      names[count + 1], names[count + 2] = "h:" .. charge.key, "c:" .. charge.key
      names[count + 3] = "t:" .. charge.key
    end
  end
  if names[1] then
    state.fetch(names)
  end
  for position, charge in ipairs(bill.charges) do
    local c = registry.find(charge.key) or make(charge.key, route[1])
    local stakes, stake = state.get("t:" .. c.key) or "", seat .. " " .. charge.terms .. "\n"
    if not string.find(stakes, stake, 1, true) then
      restate(c, stakes .. stake)
    end
    c.asked_at, route[position] = now, c
  end
  return route
end

-- Withdraw a seat's stakes on those of *keys* that are idle, and return the others.
function registry.let_go(seat, now, keys)
  local busy = {}
  for _, key in ipairs(keys) do
    local c = registry.find(key)
    if c and counter.is_idle(c, now) then
      withdraw(c, function(owner)
        return owner == seat
      end)
    elseif c then
      busy[#busy + 1] = key
    end
  end
  return busy
end

-- A day without stakes, so that a bot which restarts still finds what was learnt of the venue.
function registry.drop_if_unused(key, now)
  local c = registry.find(key)
  if c and now - c.asked_at > DAY and not state.get("t:" .. key) and counter.is_idle(c, now) then
    counters[key] = false
    state.set("h:" .. key, false)
    state.set("c:" .. key, false)
  end
end

function registry.save()
  for _, c in pairs(counters) do
    if c then
      record.save(c)
    end
  end
end

return registry
