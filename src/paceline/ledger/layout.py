"""Where everything lies in the state: an array of signed 64-bit words in native byte order.

    header | undo copy of one counter | counters | flights | stakes | magic

Any change here is a new format version. Times are ledger time, in nanoseconds: it starts at
the wall clock and then follows uptime, so it never steps.
"""

from typing import Final

MAGIC: Final = int.from_bytes(b"paceline", "little")
VERSION: Final = 1


class Damaged(Exception):
    """The state contradicts itself."""


class OtherFormat(Exception):
    """The state is sound, but another version of paceline laid it out."""


class Full(Exception):
    """A table has no free row."""


# The header.
MAGIC_AT: Final = 0
VERSION_AT: Final = 1
VERSION_SEAL: Final = 2  # ~VERSION, which tells a later format from a flipped bit
DIRTY: Final = 3  # set while the lock's holder is writing
UNDO_FOR: Final = 4  # the counter whose earlier self is in the undo area
SEEN_AT: Final = 5  # a recent time...
UPTIME_OFFSET: Final = 6  # ...and how far uptime...
WALL_OFFSET: Final = 7  # ...and the wall clock were ahead of it
STEPPED_AT: Final = 8
SWEPT_AT: Final = 9
SPENT_UNTIL: Final = 10  # this state replaced a damaged one
COUNTERS_END: Final = 11
FLIGHTS_FREE: Final = 12
FLIGHTS_END: Final = 13
STAKES_FREE: Final = 14
STAKES_END: Final = 15
HEADER_WORDS: Final = 32

# A counter. Its name takes the first words; SEAL, the last, is that name's checksum.
KEY_WORDS: Final = 16
KEY_BYTES: Final = 8 * KEY_WORDS
GATE: Final = 16  # where its venue's gate lies
STAKED: Final = 17  # whether a live process stands behind its terms
TERMS: Final = 18  # ten words, in this order:
WINDOW: Final = 18
PERIOD: Final = 19
STAKED_CAPACITY: Final = 20
REPORTS: Final = 21
MOST: Final = 22
STAKED_CEILING: Final = 23  # one for each lane
TERMS_WORDS: Final = 10
# USED = FLYING + FILED + FOREIGN + what was answered in the open slice of time.
USED: Final = 28
FLYING: Final = 29  # granted or held, and not yet answered
FILED: Final = 30  # answered in earlier slices, and listed in the ring
FOREIGN: Final = 31  # what the venue counts beyond our own
# Until DUE, a request may go without further thought if it keeps USED within ALLOW.
DUE: Final = 32
ALLOW: Final = 33  # one for each lane
ADVANCED_AT: Final = 38
SLICE_END: Final = 39
DRAINED_AT: Final = 40
REPORTED: Final = 41  # the highest usage header of this window
REPORTED_AT: Final = 42
FOREIGN_UNTIL: Final = 43
HEARD_UNTIL: Final = 44  # until then, no first reply is needed
HEARD_OF: Final = 45  # when the request was sent whose header was last weighed in full
PROBE_UNTIL: Final = 46
PAUSED_UNTIL: Final = 47
PAUSE_STATUS: Final = 48  # the HTTP status and the venue's code that caused it
PAUSE_CODE: Final = 49
RAMP_AT: Final = 50
WANTED_BY: Final = 51  # the rank of the most urgent blocked request
WANTED_UNTIL: Final = 52
PACE_LINE: Final = 53  # in thousandths of a unit
CROWD: Final = 54  # recent time that bots spent waiting to be paced, decaying
CROWDED_AT: Final = 55
CLOCK_LOW: Final = 56  # gates only: how far the venue's clock is ahead of ledger time
CLOCK_HIGH: Final = 57
CLOCK_AT: Final = 58
# The terms in force (see `capacity`).
CAPACITY: Final = 59
CEILING: Final = 60  # one for each lane
ADOPTED: Final = 65  # the capacity that the venue states
ADOPTED_AT: Final = 66
LEVEL: Final = 67  # zero if no cut is remembered
REFUSED_LEVEL: Final = 68
LID: Final = 69
CUT_AT: Final = 70
RECOVERS_AT: Final = 71
RECOVERY_STEP: Final = 72
PEAK: Final = 73  # the highest usage in the span that ends at PEAK_UNTIL...
EARLIER_PEAK: Final = 74  # ...and in the span before it
PEAK_UNTIL: Final = 75
RING_HEAD: Final = 76
RING_LENGTH: Final = 77
RING: Final = 79  # pairs of (answered by, units), oldest first
RING_SLOTS: Final = 64
SEAL: Final = RING + 2 * RING_SLOTS
COUNTER_WORDS: Final = SEAL + 1
MAX_COUNTERS: Final = 4096

# Rows of both tables begin alike. A row is in use if SINCE, which is written last, is not zero.
SINCE: Final = 0
NEXT_FREE: Final = 1
OWNER: Final = 2  # a process's seat; zero if nobody will settle this row

# A flight: a request in flight, or a hold.
LASTS: Final = 3  # how long after SINCE it ends, once it has no owner
IS_HOLD: Final = 4
ENTRIES: Final = 5  # each is counter << UNIT_BITS | units
UNIT_BITS: Final = 32
MAX_CHARGES: Final = 24  # a batch of 20 orders may charge 20 instruments
FLIGHT_WORDS: Final = ENTRIES + MAX_CHARGES
MAX_FLIGHTS: Final = 8192

# A stake: the terms that one live process wants for one counter.
STAKE_COUNTER: Final = 3
STAKE_TERMS: Final = 4
STAKE_WORDS: Final = STAKE_TERMS + TERMS_WORDS
MAX_STAKES: Final = 32768

UNDO: Final = HEADER_WORDS
COUNTERS: Final = UNDO + COUNTER_WORDS
FLIGHTS: Final = COUNTERS + MAX_COUNTERS * COUNTER_WORDS
STAKES: Final = FLIGHTS + MAX_FLIGHTS * FLIGHT_WORDS
TRAILER: Final = STAKES + MAX_STAKES * STAKE_WORDS
SIZE: Final = 8 * (TRAILER + 1)
