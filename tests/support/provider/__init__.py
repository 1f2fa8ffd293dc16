"""Stand-ins for what managed Kafka services do, on a local broker."""

import contextlib
import socket
import socketserver
import struct
import subprocess
import threading
from pathlib import Path

from tests.support.broker import kafka_jars

API_KEYS = {"DeleteRecords": 21, "InitProducerId": 22, "DescribeConfigs": 32}
_UNKNOWN_KEY = 30_000


def compile_plugins(folder):
    sources = Path(__file__).parent.glob("*.java")
    subprocess.run(["javac", "-cp", f"{kafka_jars()}/*", "-d", folder, *sources], check=True)
    return folder


class ApiHider(socketserver.ThreadingTCPServer):
    """Relays to a broker's listener, and takes the names in `hidden` off its list of APIs."""

    daemon_threads = True

    def __init__(self, port, broker_port):
        super().__init__(("127.0.0.1", port), _Relay)
        self.broker_port = broker_port
        self.hidden = []
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Relay(socketserver.BaseRequestHandler):
    def handle(self):
        with socket.create_connection(("127.0.0.1", self.server.broker_port)) as broker:
            threading.Thread(target=_copy, args=(self.request, broker), daemon=True).start()
            # A client's first request asks for the list.
            header = broker.recv(4, socket.MSG_WAITALL)
            reply = bytearray(broker.recv(int.from_bytes(header), socket.MSG_WAITALL))
            hidden = [API_KEYS[name] for name in self.server.hidden]
            # After the correlation id, an error code and a count come entries of 7 bytes.
            for start in range(7, 7 * reply[6], 7) if reply else ():
                if (key := int.from_bytes(reply[start : start + 2])) in hidden:
                    struct.pack_into(">h", reply, start, _UNKNOWN_KEY + key)
            self.request.sendall(header + reply)
            _copy(broker, self.request)


def _copy(source, target):
    with contextlib.suppress(OSError):
        while data := source.recv(65536):
            target.sendall(data)
    with contextlib.suppress(OSError):
        target.shutdown(socket.SHUT_RDWR)
