"""A forked worker's pool process, as Celery spawns it but without the new interpreter.

It must know nothing of what Celery's parent has done. So a copy of the worker is set aside before
Celery starts, each pool process is forked from that copy, and the worker adopts it.
"""

import ctypes
import fcntl
import json
import os
import socket
import sys

from billiard import popen_spawn_posix

_PR_SET_NAME, _PR_SET_CHILD_SUBREAPER = 15, 36  # from prctl.h
_prctl = ctypes.CDLL(None).prctl


def fork_pool_children(prepare):
    ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
    if os.fork() == 0:
        ours.close()
        _serve(theirs, prepare)
    theirs.close()
    _prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)

    def spawn(_, command, files):
        order = [command[command.index("-c") :], files, dict(os.environ)]
        socket.send_fds(ours, [json.dumps(order).encode()], files)
        return int(ours.recv(20))

    popen_spawn_posix.spawnv_passfds = spawn


def _serve(connection, prepare):
    while True:
        order, files, *_ = socket.recv_fds(connection, 1 << 20, 64)
        if not order:
            os._exit(0)
        reading, writing = os.pipe()
        if (go_between := os.fork()) == 0:
            if pid := os.fork():
                os.write(writing, b"%d" % pid)
                os._exit(0)
            for number in (connection.detach(), reading, writing):
                os.close(number)
            prepare()
            _become(files, *json.loads(order))
        os.waitpid(go_between, 0)  # by its end, the orphan has passed to the worker
        connection.send(os.read(reading, 20))
        for number in (*files, reading, writing):
            os.close(number)


def _become(files, command, numbers, environment):
    """Celery names the files by the numbers that they have in its parent."""
    moved = [fcntl.fcntl(file, fcntl.F_DUPFD, max(*numbers, *files) + 1) for file in files]
    for file in files:
        os.close(file)
    for file, number in zip(moved, numbers, strict=True):
        os.dup2(file, number)
        os.close(file)
    _prctl(_PR_SET_NAME, b"spawn_main", 0, 0, 0)  # what `Process.child` looks for
    os.environ.update(environment)
    flag, code, *rest = command
    sys.argv = [flag, *rest]
    exec(code, {})  # which exits
