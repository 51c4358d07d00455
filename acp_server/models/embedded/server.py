"""Serves one GGUF on loopback until stdin closes. It reads its options from stdin, and prints its address."""

import json
import os
import sys
import threading

ERRORS_ONLY = 1


def main() -> None:
    options = json.loads(sys.stdin.buffer.readline())
    answer = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # llama.cpp writes to both
    watchdog = threading.Thread(target=_exit_with_parent, daemon=True)
    watchdog.start()

    import xllamacpp

    params = xllamacpp.CommonParams()
    params.model.path = options["path"]
    params.api_keys = [options["key"]]
    params.n_ctx = options["window"]
    params.hostnames, params.port = ["127.0.0.1"], 0
    params.ui = params.endpoint_slots = False
    params.cache_ram_mib = 1024
    params.verbosity = ERRORS_ONLY
    try:
        server = xllamacpp.Server(params)
    except RuntimeError:
        os._exit(1)  # llama.cpp has said why, and a traceback would bury that
    print(server.listening_address, file=answer, flush=True)
    watchdog.join()


def _exit_with_parent() -> None:
    os.read(0, 1)
    os._exit(0)


if __name__ == "__main__":
    main()
