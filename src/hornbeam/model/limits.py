"""Sizes past which input is refused at once, before anything is allocated for it."""

MAX_STATES = 1_000_000
MAX_TOTAL_STATES = 100_000_000
MAX_ENTRIES = 2**28
MAX_FILE_BYTES = 2**31
MAX_IMPLIED_ENTRIES = 2**24  # those that are not written out, but follow from a default row or a gate
MAX_NESTING = 100
MAX_UNROLLED_VARIABLES = 20_000_000
MAX_PLATE_COPIES = 1_000_000
