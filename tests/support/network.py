"""Small servers on loopback: one that follows a script, and a proxy."""

import re
import select
import socket
import socketserver
import threading
from contextlib import contextmanager, suppress


@contextmanager
def listening(handle, tls=None):
    """Give the port of a server that calls `handle(connection)` for each client."""

    def serve(connection, *_):
        with suppress(OSError):
            handle(tls.wrap_socket(connection, server_side=True) if tls else connection)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), serve) as server:
        server.daemon_threads, server.block_on_close = True, False
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server.server_address[1]
        finally:
            server.shutdown()


def proxy_to(port, heard):
    """Make a handler that speaks HTTP, CONNECT and SOCKS 5, and takes every name for `port`."""

    def handle(client):
        with socket.create_connection(("127.0.0.1", port)) as server:
            heard.append(opening := client.recv(65536))
            if opening.startswith(b"\x05"):
                client.sendall(b"\x05\x00")
                client.recv(512)
                client.sendall(b"\x05\x00\x00\x01" + bytes(6))
            elif opening.startswith(b"CONNECT"):
                client.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
            else:
                server.sendall(_for_server(opening))
            while data := (source := select.select([client, server], [], [])[0][0]).recv(65536):
                client.sendall(data) if source is server else server.sendall(_for_server(data))

    return handle


def _for_server(data):
    return re.sub(rb"^([A-Z]+) http://[^/]+", rb"\1 ", data)
