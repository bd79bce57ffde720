"""A real PostgreSQL and a real S3 server (SeaweedFS), on loopback and in a temporary folder."""

import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import httpx

from tests.service.harness import eventually

HOST = "127.0.0.1"
PASSWORD, S3_SECRET = "database-secret", "storage-secret"
# Where .ci/install-servers puts them.
_PROGRAMS = [*Path("/usr/lib/postgresql").glob("*/bin"), Path.home() / ".cache/colonnade/tools/bin"]


def program(name):
    found = shutil.which(name, path=os.pathsep.join([os.environ["PATH"], *map(str, _PROGRAMS)]))
    assert found, f"{name} is not installed. Run .ci/install-servers."
    return found


def free_ports(count):
    with ExitStack() as stack:
        return [stack.enter_context(socket.create_server((HOST, 0))).getsockname()[1] for _ in range(count)]


class Postgres:
    def __init__(self, folder):
        [self._port] = free_ports(1)
        # It refuses to run as root.
        self._as_owner = {"user": "postgres" if os.geteuid() == 0 else None, "cwd": folder}
        (folder / "password").write_text(PASSWORD)
        if owner := self._as_owner["user"]:
            for path in (folder, folder / "password"):
                shutil.chown(path, owner)
        options = ["--username=colonnade", "--pwfile=password", "--auth=scram-sha-256", "--encoding=UTF8"]
        self._run("initdb", "--pgdata=data", "--no-locale", "--no-sync", *options)

    def url(self):
        return f"postgresql://colonnade:{PASSWORD}@{HOST}:{self._port}/postgres"

    def start(self):
        options = f"-h {HOST} -p {self._port} -k ''"
        self._run("pg_ctl", "start", "--pgdata=data", "--log=log", "--options", options)

    def crash(self):
        self._run("pg_ctl", "stop", "--pgdata=data", "--mode=immediate")

    def _run(self, name, *args):
        subprocess.run([program(name), *args], check=True, **self._as_owner)


class S3:
    def __init__(self, folder):
        self._folder = folder
        parts = [
            f"{part}.port{kind}" for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")
        ]
        self._ports = dict(zip(parts, free_ports(len(parts)), strict=True))
        self.variables = {
            "AWS_ENDPOINT": f"http://{HOST}:{self._ports['s3.port']}",
            "AWS_ALLOW_HTTP": "true",
            "AWS_REGION": "us-east-1",
            "AWS_ACCESS_KEY_ID": "colonnade",
            "AWS_SECRET_ACCESS_KEY": S3_SECRET,
        }

    def start(self):
        options = {
            "dir": self._folder,
            "ip": HOST,
            "ip.bind": HOST,
            "master.telemetry": "false",
            "master.peers": "none",
            "master.volumeSizeLimitMB": 64,
            "volume.max": 32,
            "volume.minFreeSpace": "100MiB",
            "s3": "true",
            "s3.port.iceberg": 0,
            "s3.localSocket": "s3.sock",
            "filer.localSocket": "filer.sock",
            **self._ports,
        }
        with (self._folder / "log").open("a") as log:
            arguments = [program("weed"), "server", *(f"-{name}={value}" for name, value in options.items())]
            self.process = subprocess.Popen(
                arguments, cwd=self._folder, env=self.variables, stdout=log, stderr=log
            )
        eventually(self._has_bucket)

    def crash(self):
        self.process.kill()
        self.process.wait()

    def _has_bucket(self):
        """Writing a file through the filer makes the bucket, and shows that writes work."""
        assert self.process.poll() is None, (self._folder / "log").read_text()
        with suppress(httpx.TransportError), httpx.Client(trust_env=False, timeout=30) as client:
            probe = f"http://{HOST}:{self._ports['filer.port']}/buckets/colonnade/probe"
            return (
                client.put(probe, content=bytes(4096)).is_success
                and client.get(f"{self.variables['AWS_ENDPOINT']}/healthz").is_success
            )
        return False


@contextmanager
def running(server_class):
    with tempfile.TemporaryDirectory() as folder:
        server = server_class(Path(folder))
        try:
            server.start()
            yield server
        finally:
            server.crash()
