"""The bounds past which a record's value is a fault of its sender. The record is stored, and the value is not used."""

FIRST_INSTANT = 1_577_836_800  # 2020, the year of the first API for a large language model
CLOCK_AHEAD_SECONDS = 86_400  # of the time of import; a wrong time zone is at most 14 hours out
MOST_TOKENS = 20_000_000  # twice the largest context window on offer, since a count may sum several passes
MOST_SECONDS = 6 * 3600  # providers end a request well before this

# A record's start in SQL, null where it cannot be true.
START = f"CASE WHEN start BETWEEN {FIRST_INSTANT} AND imported + {CLOCK_AHEAD_SECONDS} THEN start END"
