"""Sizes past which input is refused at once, before anything is allocated for it."""

MAX_STATES = 1_000_000
MAX_TOTAL_STATES = 100_000_000
MAX_ENTRIES = 2**28
MAX_FILE_BYTES = 2**31
