"""What a job allocates."""

import tracemalloc


def with_peak_bytes(job):
    """The job's result and its peak. It runs once before, to import and compile all that it reaches."""
    job()
    tracemalloc.start()
    try:
        return job(), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
