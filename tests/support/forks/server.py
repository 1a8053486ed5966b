"""Imports the service once, and forks it for each caller. Run with a listening socket's number."""

import gc
import importlib
import json
import os
import select
import signal
import socket
import struct
import sys
from contextlib import suppress
from functools import cache

# With what transformers and torch import only on first use.
_IMPORTS = [
    "service.cli",
    "service.server",
    "service.embedded",
    "celery.apps.worker",
    "celery.concurrency.prefork",
    "kombu.transport.redis",
    "psycopg",
    "sqlalchemy.dialects.postgresql",
    "sqlalchemy.dialects.sqlite",
    "torch._dynamo",
    "transformers.models.llama.modeling_llama",
    "tests.support.forks.program",
]


def serve(listener):
    """Returns only in a new process, with its order."""
    while sys.stdin not in select.select([listener, sys.stdin], [], [])[0]:
        _import_once()  # a run that needs no deployment pays nothing
        with listener.accept()[0] as connection:
            if os.fork() == 0:
                listener.close()
                return _start(connection)
    with suppress(ChildProcessError):
        while os.wait():  # which adds their CPU time to the run's
            pass
    os._exit(0)


@cache
def _import_once():
    gc.disable()
    for name in _IMPORTS:
        importlib.import_module(name)
    gc.freeze()  # or each fork's first collection would copy every page
    gc.enable()


def _start(connection):
    """Only a parent learns an exit status, so this process stays behind to pass it on."""
    with connection.makefile() as lines:
        order = json.loads(lines.readline())
    if (pid := os.fork()) == 0:
        os.setsid()
        connection.sendall(struct.pack("i", os.getpid()))
        return order
    try:
        if connection in select.select([connection, os.pidfd_open(pid)], [], [])[0]:
            os.killpg(pid, signal.SIGKILL)  # the caller has gone
        connection.sendall(struct.pack("i", os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])))
    finally:
        os._exit(0)


if __name__ == "__main__":
    order = serve(socket.socket(fileno=int(sys.argv[1])))
    from tests.support.forks.program import run

    run(**order)
