"""A proxy on loopback that spoils the tries that a test chooses."""

import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace


@contextmanager
def proxy(api):
    """Each of `faults` spoils one request: `lose` or `cut` the reply, or (status, headers)."""
    state = SimpleNamespace(faults=[], seen=[])

    class Relay(BaseHTTPRequestHandler):
        def relay(self):
            body = self.rfile.read(int(self.headers.get("content-length", 0)))
            seen = {"method": self.command, "path": self.path, "headers": self.headers}
            state.seen.append(SimpleNamespace(**seen, at=time.monotonic()))
            fault = state.faults.pop(0) if state.faults else None
            if isinstance(fault, tuple):
                self.answer(*fault, b"")
                return
            reply = api.request(self.command, self.path, content=body, headers=dict(self.headers))
            if fault != "lose":
                headers = {"X-Request-Id": "1", "Content-Length": len(reply.content)}
                sent = reply.content[:-9] if fault == "cut" else reply.content
                self.answer(reply.status_code, headers, sent)

        def answer(self, status, headers, content):
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(content)

        def log_message(self, *_):
            pass

        do_DELETE = do_GET = do_POST = do_PUT = relay

    with serving(Relay) as url:
        state.url = url
        yield state


@contextmanager
def serving(handler):
    """On a free loopback port. Gives its URL."""
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
