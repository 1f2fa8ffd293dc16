"""A real Schema Registry from its Maven artifact, and a proxy that takes it away or guards it."""

import base64
import contextlib
import http.server
import io
import json
import subprocess
import tarfile
import tempfile
import threading
import urllib.error
import urllib.request
from pathlib import Path

import fastavro
from confluent_kafka.schema_registry import Schema, SchemaRegistryClient

from tests.support.broker import CACHE, free_port
from tests.support.deployment import wait_for

VERSION = "2.3.1.Final"
API = "/apis/ccompat/v6"


def registry_jar():
    folder = CACHE / f"apicurio-{VERSION}"
    if not folder.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as draft:
            artifact = f"-Dartifact=io.apicurio:apicurio-registry-app:{VERSION}:tar.gz:all"
            copy = ["mvn", "-B", "-q", "dependency:copy", artifact, "-DoutputDirectory=."]
            subprocess.run(copy, cwd=draft, check=True)
            with tarfile.open(next(Path(draft).glob("*.tar.gz"))) as archive:
                for member in archive:
                    if member.isfile():
                        target = Path(draft, "app", member.name)
                        target.parent.mkdir(parents=True, exist_ok=True)
                        target.write_bytes(archive.extractfile(member).read())
            Path(draft, "app").rename(folder)
    return next(folder.glob("*-runner.jar"))


@contextlib.contextmanager
def running_registry():
    """Yield the URL of a new, empty Apicurio Registry."""
    port = free_port()
    url = f"http://127.0.0.1:{port}{API}"
    java = ["java", "-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"]
    java += ["-Dquarkus.http.host=127.0.0.1", f"-Dquarkus.http.port={port}"]
    with tempfile.TemporaryFile() as log:
        process = subprocess.Popen([*java, "-jar", registry_jar()], stdout=log, stderr=log)

        def answers():
            assert process.poll() is None, (log.seek(0), log.read()[-3000:])
            with contextlib.suppress(OSError), urllib.request.urlopen(f"{url}/subjects", timeout=5):
                return True

        try:
            wait_for(answers, 180)
            yield url
        finally:
            process.kill()
            process.wait()


class Proxy(http.server.ThreadingHTTPServer):
    """Passes requests on, unless `failure` is "hang up" or an HTTP status."""

    def __init__(self, target, credentials=None):
        super().__init__(("127.0.0.1", 0), _Forward)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.target, self.credentials = target, credentials
        self.failure = None
        self.requests = 0

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Forward(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        proxy = self.server
        proxy.requests += 1
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))) or None
        expected = proxy.credentials and f"Basic {base64.b64encode(proxy.credentials).decode()}"
        if proxy.failure == "hang up":
            return
        if proxy.failure or expected != self.headers.get("Authorization"):
            self.send_error(proxy.failure or 401)
            return
        headers = {"Content-Type": "application/vnd.schemaregistry.v1+json"}
        try:
            reply = urllib.request.urlopen(
                urllib.request.Request(proxy.target + self.path, body, headers), timeout=30
            )
        except urllib.error.HTTPError as error:
            reply = error
        with reply:
            self.send_response(reply.status)
            self.end_headers()
            self.wfile.write(reply.read())

    do_POST = do_GET

    def log_message(self, *_):
        pass


def register(url, subject, text, kind, references=()):
    """Return the prefix of values with this schema."""
    client = SchemaRegistryClient({"url": url})
    return client.register_schema(subject, Schema(text, kind, list(references))).to_bytes(5)


def avro_record(name="Record", **fields):
    described = [{"name": field, "type": kind} for field, kind in fields.items()]
    return {"type": "record", "name": name, "fields": described}


def avro_writer(url, subject, schema):
    """Return a function from a message to a value, as a producer would write it."""
    prefix = register(url, subject, json.dumps(schema), "AVRO")
    parsed = fastavro.parse_schema(schema)

    def write(message):
        payload = io.BytesIO()
        fastavro.schemaless_writer(payload, parsed, message)
        return prefix + payload.getvalue()

    return write
