"""Schema registries on loopback: Apicurio's, and a stand-in that can be made to fail."""

import contextlib
import json
import subprocess
import tarfile
import threading
import urllib.request
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

from tests.cluster import free_port, wait_for

_APICURIO = "io.apicurio:apicurio-registry-app:2.3.1.Final:tar.gz:all"


@contextlib.contextmanager
def apicurio(folder):
    """Give the address of a real registry's Confluent interface."""
    fetch = ["mvn", "-q", "-B", "dependency:copy", f"-Dartifact={_APICURIO}", "-DoutputDirectory=."]
    subprocess.run(fetch, cwd=folder, check=True)
    with tarfile.open(next(folder.glob("*.tar.gz"))) as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)
        archive.extractall(folder)
    port, log = free_port(), folder / "log"
    address = f"http://127.0.0.1:{port}/apis/ccompat/v6"
    options = ["-Dquarkus.http.host=127.0.0.1", f"-Dquarkus.http.port={port}"]
    command = ["java", "-XX:TieredStopAtLevel=1", *options, "-jar", *folder.glob("*-runner.jar")]

    def is_up():
        assert process.poll() is None, log.read_text()
        with contextlib.suppress(OSError), urllib.request.urlopen(f"{address}/subjects", None, 10):
            return True

    with (
        log.open("w") as output,
        subprocess.Popen(command, cwd=folder, stdout=output, stderr=output) as process,
    ):
        try:
            wait_for(is_up, describe=log.read_text)
            yield address
        finally:
            process.kill()


class StandIn(ThreadingHTTPServer):
    """`fault` is a status and a body to answer with, "drop" or "hang"."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.address = f"http://127.0.0.1:{self.server_port}"
        self.fault = self.authorization = None
        self.requests = []
        self.closing = threading.Event()
        self._schemas, self._subjects = {}, {}
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def add(self, kind, schema, subject=None, references=()):
        """Register a schema, and give the five bytes that begin its records."""
        id = len(self._schemas) + 1
        self._schemas[str(id)] = self._subjects[subject] = {
            "id": id,
            "subject": subject,
            "version": 1,
            "schemaType": kind,
            "schema": schema if isinstance(schema, str) else json.dumps(schema),
            "references": [{"name": name, "subject": name, "version": 1} for name in references],
        }
        return frame(id)

    def answer(self, path, authorization):
        if self.fault:
            return self.fault
        if authorization != self.authorization:
            return 401, {"error_code": 401, "message": f"not {authorization}"}
        match urlsplit(path).path.split("/")[1:]:
            case ["schemas", "ids", id]:
                found, code = self._schemas.get(id), 40403
            case ["subjects", subject, "versions", "1"]:
                found, code = self._subjects.get(unquote(subject)), 40401
        return (200, found) if found else (404, {"error_code": code, "message": "not found"})


def frame(id):
    return b"\0" + id.to_bytes(4)


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        answer = self.server.answer(self.path, self.headers["Authorization"])
        self.server.requests.append(self.path)
        if answer == "hang":
            self.server.closing.wait()
        elif answer != "drop":
            body = json.dumps(answer[1]).encode()
            self.send_response(answer[0])
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, *_):
        pass
