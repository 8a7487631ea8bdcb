-- Run a call's operations in order. The reply is the time and the last one's answer, or nil if
-- nothing was done and the caller must join again.

local OPERATIONS = {
  reserve = ledger.reserve,
  settle = ledger.settle,
  release = ledger.release,
  pardon = ledger.pardon,
  survey = ledger.survey,
  let_go = registry.let_go,
  beat = seats.beat,
  publish = board.publish,
  collect = board.collect,
  claim = board.claim,
  stake = recovery.stake,
  reclaim = recovery.reclaim,
  recall = recovery.recall,
  restore = pauses.restore,
}

local function run(seat, operations)
  state.fetch({ "header", "time", "s:" .. seat })
  if state.get("header") or state.get("time") then
    state.header = state.read("header")
    state.expect(state.header.id)
    timeline.load()
  end
  local answer = nil
  if operations[1] and operations[1][1] == "join" then
    answer = recovery.join(seat, unpack(operations[1], 2))
    if not (answer and answer.id) then
      return answer and cmsgpack.pack({ 0, answer })
    end
    pauses.restore(seat, timeline.seen, operations[2][2])
  else
    local is_next = state.get("s:" .. seat) == string.sub(ARGV[1], 1, 16)
    if not (state.header and is_next and wall + timeline.lead <= expected + SLACK) then
      return nil
    end
    state.set("s:" .. seat, struct.pack("<dd", epoch, serial + 1))
    local now = timeline.set(timeline.now())
    for _, operation in ipairs(operations) do
      answer = OPERATIONS[operation[1]](seat, now, unpack(operation, 2, 6))
    end
  end
  registry.save()
  timeline.save()
  state.write("header", state.header)
  state.commit()
  return cmsgpack.pack({ timeline.seen, answer or false })
end

local has_run, reply = pcall(run, unpack(cmsgpack.unpack(ARGV[2])))
if has_run then
  return reply
elseif reply == state.GARBLED then -- The next to join starts a new ledger, which counts as spent.
  redis.call("DEL", LEDGER)
  return nil
end
return redis.error_reply(type(reply) == "table" and reply.err or reply)
