"""A whole service as plain processes, started by the commands in docker-compose.yml."""

import json
import socket
import subprocess
from contextlib import ExitStack, contextmanager

import httpx
import pytest
import yaml

from tests.support.api import Api
from tests.support.forks.client import run_forked
from tests.support.models import ROOT
from tests.support.processes import (
    PROBESERVE,
    Process,
    Redis,
    clean_environment,
    eventually,
    free_port,
)

COMPOSE = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]
# For a test of `api` or `deployment` whose request is refused before it reaches what differs.
in_one_mode = pytest.mark.parametrize("deployment", ["embedded"], indirect=True)


class Deployment:
    """Embedded, or distributed if given a Postgres.

    If `forked`, it comes from pytest's fork server, with the gate and shorter searches. The
    commands that a user types still start afresh, and so does the distributed API, which must not
    hold torch.
    """

    def __init__(
        self, folder, models, postgres=None, program=(PROBESERVE,), forked=False, **settings
    ):
        self._program, self._forked = program, forked
        self.folder, self.port = folder, free_port()
        self.settings = {"data_dir": folder / "data", "models": ",".join(models), **settings}
        self.models, self.processes, self.workers = models, [], {}
        self.redis = Redis(folder) if postgres else None
        if postgres:
            self.settings |= {"database_url": postgres.new_database(), "broker_url": self.redis.url}
        self.url = f"http://127.0.0.1:{self.port}"
        self.api = Api(self.url, settings.get("api_keys"))

    def __enter__(self):
        try:
            if self.redis:
                assert self.run(*COMPOSE["migrate"]["command"]).returncode == 0
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.api.close()
        for process in self.processes:
            process.kill()
        if self.redis:
            self.redis.stop()

    def run(self, *arguments, input="", afresh=False, **settings):
        environment = clean_environment(**self.settings | {"url": self.url} | settings)
        options = {"cwd": self.folder, "env": environment, "timeout": 90}
        if self._forked and arguments[0] in ("serve", "worker", "migrate") and not afresh:
            return run_forked(arguments, **options)
        command = [PROBESERVE, *arguments]
        return subprocess.run(command, input=input, capture_output=True, text=True, **options)

    def spawn(self, *arguments):
        needs_torch = arguments[0] == "worker" or not self.redis
        forked = self._forked and needs_torch
        options = {"env": clean_environment(**self.settings), "cwd": self.folder}
        process = Process([*self._program, *arguments], self.folder, forked, **options)
        self.processes.append(process)
        return process

    @contextmanager
    def callers(self, count, line, body=None):
        """Each sends the request, and all hang up when the block ends."""
        content = json.dumps(body) if body else ""
        headers = (
            f"Host: localhost\r\nContent-Type: application/json\r\nContent-Length: {len(content)}"
        )
        with ExitStack() as held:
            for _ in range(count):
                connection = held.enter_context(socket.create_connection(("127.0.0.1", self.port)))
                connection.sendall(f"{line} HTTP/1.1\r\n{headers}\r\n\r\n{content}".encode())
            yield

    def start_worker(self, queue):
        self.workers[queue] = self.spawn(*COMPOSE[f"{queue}-worker"]["command"])

    def start_api(self, port):
        # The later --host wins, which keeps the tests on loopback.
        return self.spawn(*COMPOSE["api"]["command"], "--host", "127.0.0.1", "--port", str(port))

    def start(self):
        self.server = self.start_api(self.port)
        for queue in ("score", "jobs") if self.redis else ():
            self.start_worker(queue)
        self.wait_until_ready()

    def wait_until_ready(self):
        def ready():
            for process in (self.server, *self.workers.values()):
                process.assert_alive()
            reply = self.api.get("/v1/models")
            return reply.is_success and all(reply.json()["data"][0]["workers"].values())

        eventually(ready, ignoring=[httpx.TransportError], pause=0.2)

    def stop(self):
        running = (self.server, *self.workers.values())
        for process in running:
            process.popen.terminate()
        for process in running:
            process.popen.wait(30)
