-- The way of nearly every request: there is room, and no counter is due to be advanced.
--
-- Redis runs a script from the top on every call, so this part stands first and returns before
-- the modules below it are even built. `state.lua` describes the fields.
--
-- ARGV: 1 the stamp; 2 the operations, for `main.lua`. The rest is there only if they are one plain
-- reserve, perhaps after one plain settle: 3 the plan, 4 the new flight, 5 its field, and then the
-- fields to read: 6 time, 7 the seat, 8 the settled flight, and each counter's hot part.

local LEDGER = KEYS[1]
local clock = redis.call("TIME")
local wall = clock[1] * 1000000 + clock[2]
-- A call runs only if it is its seat's next, and comes within SLACK of when its sender expects.
local epoch, serial, expected = struct.unpack("<ddd", ARGV[1])
local SLACK = 250000

local function quick()
  local found = redis.call("HMGET", LEDGER, unpack(ARGV, 6))
  if not found[1] or #found[1] ~= 24 or found[2] ~= string.sub(ARGV[1], 1, 16) then
    return nil
  end
  local seen, lead, spent_until = struct.unpack("<ddd", found[1])
  local now, settles = wall + lead, ARGV[8] ~= ""
  if now < seen or now > expected + SLACK or now < spent_until or (settles and not found[3]) then
    return nil
  end
  local writes = {
    ARGV[5], struct.pack("<d", now) .. ARGV[4],
    ARGV[6], struct.pack("<ddd", now, lead, spent_until),
    ARGV[7], struct.pack("<dd", epoch, serial + 1),
  }
  local plan = ARGV[3]
  local lane, next_step = struct.unpack("<d", plan)
  for index = 4, #found do
    local hot, room, charged, answered = found[index]
    if not hot or #hot ~= 64 then
      return nil
    end
    room, charged, answered, next_step = struct.unpack("<ddd", plan, next_step)
    local used, flying, due = struct.unpack("<ddd", hot)
    if now >= due or (room > 0 and used + room > struct.unpack("<d", hot, 25 + 8 * lane)) then
      return nil
    end
    if charged + answered > 0 then
      writes[#writes + 1] = ARGV[index + 5]
      writes[#writes + 1] =
        struct.pack("<dd", used + charged, flying + charged - answered) .. string.sub(hot, 17)
    end
  end
  redis.call("HSET", LEDGER, unpack(writes))
  if settles then
    redis.call("HDEL", LEDGER, ARGV[8])
  end
  return now
end

local granted_at = ARGV[3] and quick()
if granted_at then
  return granted_at
end
