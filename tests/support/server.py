"""The real `wind serve`, and a stand-in for servers and proxies that misbehave."""

import os
import re
import signal
import subprocess
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx

from tests.support.person import BIN

_PLAIN = {"trust_env": False, "timeout": 60, "verify": False}  # Loading certificates is slow.


class Server:
    def __init__(self, host, place=None):
        self.host, self.place, self.log = host, place, []
        host.env |= place.env if place else {}
        self.port = 0
        self.process = None

    def __enter__(self):
        return self.start()

    def __exit__(self, *failure):
        self.host.close()

    def start(self, command=(BIN / "wind",)):
        arguments = ("serve", "--port", self.port)
        self.process = self._start([str(word) for word in (*command, *arguments)])
        self.url = re.search(r"http://\S+", self.process.stderr.readline())[0]
        self.port = int(self.url.rpartition(":")[2])
        threading.Thread(target=self._keep, args=[self.process.stderr], daemon=True).start()
        assert self.client().get("/healthz").status_code == 200
        return self

    def _start(self, command):
        host = self.host
        arguments = host.preloaded and host.preloaded.arguments_for(command, host.env)
        if arguments is None:
            return host.start(*command, stderr=subprocess.PIPE, text=True, process_group=0)
        reading, writing = os.pipe()
        with open(os.devnull, "r+b") as null, open(writing, "wb") as log:
            process = host.preloaded.start(arguments, host.repo, host.env, (null, null, log))
        process.stderr = open(reading)  # noqa: SIM115 (it is read until the server ends)
        host.processes.append(process)
        return process

    def _keep(self, lines):
        for line in lines:
            self.log.append(line)

    def kill(self):
        """With its workers."""
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()

    def token(self, email, *options):
        return self.host.wind("admin", "add-user", email, *options).stdout.strip()

    def sign_in(self, person, *options, url=None):
        person.token = self.token(person.email, *options)
        person.wind("auth", "login", url or self.url, input=person.token + "\n")
        return person

    def client(self, token=None):
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        return httpx.Client(base_url=self.url, headers=headers, **_PLAIN)


class Front:
    """Passes requests on to a server, unless `answer(method, path)` gives (status, body)."""

    def __init__(self, server, tls=None):
        self.requests = []
        self.answer = lambda method, path: None
        front = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                front.requests.append((self.command, self.path, dict(self.headers), body))
                reply = front.answer(self.command, self.path)
                if reply is None:
                    path = re.sub(r"^http://[^/]+", "", self.path)  # As sent to a proxy.
                    headers = dict(self.headers)
                    real = server.client().request(
                        self.command, path, headers=headers, content=body
                    )
                    reply = real.status_code, real.content
                self.send_response(reply[0])
                for name, value in {"Content-Length": len(reply[1]), **dict(*reply[2:])}.items():
                    self.send_header(name, str(value))
                self.end_headers()
                self.wfile.write(reply[1])

            do_PUT = do_POST = do_PATCH = do_DELETE = do_GET

            def log_message(self, *arguments):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self._server.handle_error = lambda *arguments: None
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *failure):
        self._server.shutdown()
        self._server.server_close()

    def uploads(self):
        return [request for request in self.requests if request[0] == "PUT"]
