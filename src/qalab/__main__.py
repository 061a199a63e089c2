"""The `qalab` program: what belongs to a whole process, round the commands."""

from __future__ import annotations

import atexit
import gc
import os
import signal
import sys
import threading

from qalab.config import shortcuts

SECONDS_FOR_THREADS = 2


def program() -> None:
    # CI systems cancel a job with SIGTERM. As with Ctrl-C, agents are stopped and the report is written.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
    if journal := os.environ.get("QALAB_WATCH_JOURNAL"):
        from qalab.runtime.file_use import note_use

        note_use(journal)
    tell_status = None
    if sys.argv[-1] not in ("-h", "--help", "--version"):  # Those run nobody's code, and should be quick.
        from qalab.runtime.supervisor import supervised

        tell_status = supervised()
    gc.set_threshold(shortcuts.SELDOM)
    from qalab.cli import main  # After the fork, which would have its memory copied.

    try:
        main(prog_name="qalab")
    except SystemExit as leaving:
        status = leaving.code if isinstance(leaving.code, int) else int(leaving.code is not None)
        if tell_status:
            tell_status(status)
        if not shortcuts.has_others_code:
            atexit.register(shortcuts.exit_without_teardown, status)
        if threading.active_count() > 1:
            # Exit handlers run, the last one first, once Python has finished waiting for threads.
            atexit.register((joined := threading.Event()).set)
            threading.Thread(target=_leave_stuck_threads, args=(joined, status), daemon=True).start()
        raise


def _leave_stuck_threads(joined: threading.Event, status: int) -> None:
    """Python waits at exit for the threads of an agent's own pool, even one that timed out and will never return."""
    if not joined.wait(SECONDS_FOR_THREADS):
        sys.stdout.flush()
        os._exit(status)


if __name__ == "__main__":
    program()
