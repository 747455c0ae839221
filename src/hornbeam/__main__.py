"""The command as a process of its own."""

import atexit
import gc

_OBJECTS_BETWEEN_COLLECTIONS = 500_000  # imports and large answers make many objects, and hardly any cycles


def run() -> None:
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)  # so that the interpreter does not sweep every module on its way out
    from hornbeam.cli import main

    main(prog_name="hornbeam")


if __name__ == "__main__":
    run()
