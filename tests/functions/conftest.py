import pytest

from hornbeam.runtime.settings import DEFAULTS


@pytest.fixture(autouse=True)
def _at_the_planned_pace(pace):
    """Many of these queries take seconds, and on a busy machine the default time limit would cut them short."""
    pace(DEFAULTS.prices.work_per_second)
