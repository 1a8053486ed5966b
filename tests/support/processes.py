"""Real Postgres, Redis, servers and workers, on free loopback ports."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
import uuid
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import urlsplit

import psutil
import psycopg
import pytest
import redis

from tests.support.forks.client import Forked

PROBESERVE = str(Path(sys.executable).with_name("probeserve"))


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


def eventually(check, seconds=90, ignoring=(), pause=0.05):
    deadline = time.monotonic() + seconds
    while True:
        with suppress(*ignoring):
            if found := check():
                return found
        assert time.monotonic() < deadline, f"still not so after {seconds} seconds"
        time.sleep(pause)


def find_program(name):
    debian = sorted(map(str, Path("/usr/lib/postgresql").glob("*/bin")), reverse=True)
    if not (
        found := shutil.which(
            name, path=os.pathsep.join([*debian, os.environ["PATH"], "/usr/sbin"])
        )
    ):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")
    return found


def clean_environment(**settings):
    kept = {name: v for name, v in os.environ.items() if not name.startswith("PROBESERVE_")}
    own = {f"PROBESERVE_{name.upper()}": str(value) for name, value in settings.items()}
    return {"OMP_NUM_THREADS": "1", **kept, **own}


def peak_growths(pids, work):
    """In bytes, over each process's size before. A figure read at the end would miss the peak."""

    def read(pid, name):
        lines = Path(f"/proc/{pid}/status").read_text().splitlines()
        return next(int(line.split()[1]) << 10 for line in lines if line.startswith(name))

    for pid in pids:
        Path(f"/proc/{pid}/clear_refs").write_text("5")
    before = [read(pid, "VmRSS") for pid in pids]
    work()
    return [read(pid, "VmHWM") - size for pid, size in zip(pids, before, strict=True)]


class Process:
    """A command in a process group of its own, with its output in a file."""

    def __init__(self, command, folder, forked=False, **options):
        self.log_path = Path(folder) / f"{uuid.uuid4().hex[:8]}.log"
        with self.log_path.open("w") as log:
            if forked:
                self.popen = Forked(command[1:], [self.log_path] * 2, **options)
            else:
                self.popen = subprocess.Popen(
                    command, stdout=log, stderr=log, start_new_session=True, **options
                )

    @property
    def log(self):
        return self.log_path.read_text()

    @property
    def child(self):
        """A Celery worker's pool process."""
        children = psutil.Process(self.popen.pid).children()
        return next(
            one for one in children if "spawn_main" in " ".join([one.name(), *one.cmdline()])
        )

    def assert_alive(self):
        assert self.popen.poll() is None, self.log

    def signal_group(self, number):
        with suppress(ProcessLookupError):
            os.killpg(self.popen.pid, number)

    def stop(self, number=signal.SIGTERM):
        self.popen.send_signal(number)
        try:
            return self.popen.wait(30)
        finally:
            self.kill()

    def kill(self):
        self.signal_group(signal.SIGKILL)
        self.popen.wait()


class Postgres:
    def __init__(self):
        self.port, self.folder = free_port(), Path(tempfile.mkdtemp(prefix="probeserve-pg-"))
        self._options = {"cwd": self.folder}
        if os.geteuid() == 0:  # Postgres refuses to run as root
            self._options["user"] = "nobody"
            shutil.chown(self.folder, "nobody")
        command = [find_program("initdb"), "-D", "data", "-U", "test", "-E", "UTF8", "--no-sync"]
        subprocess.run(command, check=True, capture_output=True, **self._options)
        self.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder)

    def start(self):
        command = [find_program("postgres"), "-D", "data", "-F", "-h", "127.0.0.1", "-k", ""]
        self.process = Process([*command, "-p", str(self.port)], self.folder, **self._options)
        eventually(self.new_database, ignoring=[psycopg.OperationalError])

    def stop(self):
        self.process.stop(signal.SIGINT)

    def new_database(self):
        server, name = f"postgresql://test@127.0.0.1:{self.port}", f"db_{uuid.uuid4().hex}"
        with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"{server}/{name}"


@contextmanager
def pgbouncer(database_url):
    """In transaction mode, with fewer sessions than it has clients. Gives the URL through it."""
    direct, port = urlsplit(database_url), free_port()
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        (path := Path(folder) / "pgbouncer.ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={direct.port} user=test\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
            "auth_type = any\npool_mode = transaction\ndefault_pool_size = 3\n"
        )
        user = ["--user", "nobody"] if os.geteuid() == 0 else []
        process = Process([find_program("pgbouncer"), *user, path], folder)
        try:
            url = f"postgresql://test@127.0.0.1:{port}{direct.path}"
            eventually(lambda: psycopg.connect(url), ignoring=[psycopg.OperationalError]).close()
            yield url
        finally:
            process.kill()


class Redis:
    def __init__(self, folder, *options):
        self.port, self._folder, self._options = free_port(), folder, options
        self.url = f"redis://127.0.0.1:{self.port}/0"
        self.client = redis.Redis.from_url(self.url)
        self.start()

    def start(self):
        options = ["--bind", "127.0.0.1", "--port", str(self.port), "--save", "", *self._options]
        self.process = Process([find_program("redis-server"), *options], self._folder)
        eventually(self.client.ping, ignoring=[redis.ConnectionError])

    def stop(self):
        self.process.kill()
