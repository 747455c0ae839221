"""What `--cluster` does for the commands that take it."""

from contextlib import suppress
from typing import Any

import click

from hornbeam.cli.terminal import note
from hornbeam.errors import InputError

_CONNECT_SECONDS = 3

option = click.option("--cluster", metavar="ADDRESS", help="Share the work with this Dask scheduler's workers.")


def connect(settings: dict[str, Any]) -> None:
    """Replaces the address in `settings` with an executor, which is closed when the command ends."""
    if (address := settings.pop("cluster")) is None:
        return
    try:
        from distributed import Client
    except ImportError:
        raise InputError("--cluster needs Dask; install it with: pip install 'hornbeam[cluster]'") from None
    if not address.rpartition(":")[2].isdecimal() or ":" not in address:
        raise InputError(f"the address of a Dask scheduler is written like tcp://HOST:8786, not {address!r}")
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError, OverflowError) as error:
        cause = str(error.__cause__ or error).rpartition(">: ")[2] or f"no reply in {_CONNECT_SECONDS} s"
        raise InputError(f"no Dask scheduler can be reached at {address}: {cause}") from None

    @click.get_current_context().call_on_close
    def disconnect() -> None:
        with suppress(OSError):  # the answer stands, even if the scheduler is gone
            client.close()

    if not client.nthreads():
        note(f"the scheduler at {address} has no workers yet")
    settings["executor"] = client
