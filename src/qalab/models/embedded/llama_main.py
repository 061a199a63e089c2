"""The program that holds llama.cpp: it reads its orders, writes its address, and serves until its input closes."""

from __future__ import annotations

import json
import os
import sys
import threading
from typing import NoReturn

ERRORS_ONLY = 1
BATCH_TOKENS = 256
"""A request can be stopped only between batches."""
SPARE_PREFIXES_MIB = 1024
"""Keeps a system prompt's state while another, such as a judge's, takes its turn."""


def main() -> None:
    orders = json.loads(sys.stdin.readline())
    threading.Thread(target=_leave_with_parent).start()
    import xllamacpp

    params = xllamacpp.CommonParams()
    params.model.path, params.n_ctx = orders["model"], orders["context"]
    params.hostnames, params.port, params.api_keys = ["127.0.0.1"], 0, [orders["key"]]
    params.cpuparams.n_threads = params.cpuparams_batch.n_threads = orders["threads"]
    params.n_parallel, params.n_batch, params.n_ubatch = 1, BATCH_TOKENS, BATCH_TOKENS
    params.cache_ram_mib, params.verbosity = SPARE_PREFIXES_MIB, ERRORS_ONLY
    params.ui, params.offline, params.endpoint_slots, params.fit_params = False, True, True, False
    server = xllamacpp.Server(params)
    print(server.listening_address, flush=True)
    threading.Event().wait()


def _leave_with_parent() -> NoReturn:
    """The pipe closes however the parent ends, a kill included."""
    os.read(sys.stdin.fileno(), 1)
    os._exit(0)


if __name__ == "__main__":
    try:
        main()
    except Exception as error:
        print(error, file=sys.stderr, flush=True)
        os._exit(1)
