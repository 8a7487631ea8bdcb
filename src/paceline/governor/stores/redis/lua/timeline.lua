-- Ledger time: Redis's clock with its steps taken out.
--
-- Scripts can read only the wall clock. A step back shows by itself. A step forward shows against
-- the callers' uptime: each call says how late it can be by then.

local timeline = { seen = 0, lead = 0, spent_until = 0 }

-- Less than this is the clock being trimmed, not set.
local TRIM = 10 * MILLISECOND

function timeline.load()
  local text = state.get("time")
  state.expect(text and #text == 24)
  timeline.seen, timeline.lead, timeline.spent_until = struct.unpack("<ddd", text)
end

-- Make *now* the ledger's time, whatever Redis's clock says.
function timeline.set(now)
  if math.abs(wall + timeline.lead - now) > TRIM then
    state.header.stepped_at = now
  end
  timeline.lead, timeline.seen = now - wall, now
  return now
end

function timeline.now()
  return max(wall + timeline.lead, timeline.seen)
end

function timeline.save()
  state.set("time", struct.pack("<ddd", timeline.seen, timeline.lead, timeline.spent_until))
end

return timeline
