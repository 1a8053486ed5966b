"""Asking the fork server for a process, which saves the seconds that importing torch takes."""

import json
import os
import select
import signal
import socket
import struct
import subprocess
import sys
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path
from unittest.mock import patch

_ADDRESS = "TESTS_FORK_SERVER"  # pytest's workers inherit it, and so share one server


@contextmanager
def fork_server(environment):
    """Forks come from it until the block ends."""
    with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as listener:
        listener.bind(address := f"{folder}/forks")
        listener.listen()
        command = [sys.executable, "-m", "tests.support.forks.server", str(listener.fileno())]
        options = {"cwd": Path(__file__).parents[3], "env": environment, "start_new_session": True}
        # It ends when its input closes, however pytest ends.
        with subprocess.Popen(
            command, stdin=subprocess.PIPE, pass_fds=[listener.fileno()], **options
        ):
            listener.close()  # so that callers are refused, and do not wait, if it dies
            with patch.dict(os.environ, {_ADDRESS: address}):
                yield


class Forked:
    """`probeserve ARGUMENTS` in a session of its own. It stands in for a `Popen`.

    `outputs` are the paths that its standard output and error are added to.
    """

    def __init__(self, arguments, outputs, env, cwd):
        self.returncode, self._connection = None, socket.socket(socket.AF_UNIX)
        self._connection.connect(os.environ[_ADDRESS])
        order = {"arguments": arguments, "outputs": outputs, "env": env, "cwd": cwd}
        self._connection.sendall(json.dumps(order, default=str).encode() + b"\n")
        self.pid = self._receive(seconds=120)

    def _receive(self, seconds):
        if not select.select([self._connection], [], [], seconds)[0]:
            raise subprocess.TimeoutExpired("probeserve", seconds)
        return struct.unpack("i", self._connection.recv(4))[0]

    def wait(self, timeout=None):
        if self.returncode is None:
            self.returncode = self._receive(timeout)
            self._connection.close()
        return self.returncode

    def poll(self):
        with suppress(subprocess.TimeoutExpired):
            return self.wait(0)

    def send_signal(self, number):
        if self.poll() is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)


def run_forked(arguments, env, cwd, timeout):
    """As `subprocess.run` does, with both outputs captured as text."""
    with tempfile.TemporaryDirectory() as folder:
        outputs = [Path(folder, name) for name in ("out", "err")]
        status = Forked(arguments, outputs, env, cwd).wait(timeout)
        return subprocess.CompletedProcess(arguments, status, *map(Path.read_text, outputs))
