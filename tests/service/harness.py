"""A real `colonnade serve` on a free loopback port, and a client for it."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import httpx
import psutil

INPUTS = Path(__file__).parents[1] / "inputs"
# Generous, because the first job on a machine compiles the kernels.
PATIENCE = 180


def eventually(condition, seconds=PATIENCE):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still not so after {seconds} s"
        time.sleep(0.05)
    return value


def command(*args, **settings):
    """Keyword arguments for subprocess that run `colonnade` with these settings and no others."""
    env = {name: value for name, value in os.environ.items() if not name.startswith("COLONNADE_")}
    env |= {f"COLONNADE_{name.upper()}": str(value) for name, value in settings.items()}
    return {"args": [sys.executable, "-m", "colonnade_service", *map(str, args)], "env": env}


def is_running(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def problem(response, status):
    """The detail of an error, which must be a problem document with this status."""
    assert response.status_code == status, response.text
    assert response.headers["content-type"] == "application/problem+json"
    assert response.json()["status"] == status
    return response.json()["detail"]


class Service(httpx.Client):
    """Use it in a `with` block. `settings` become COLONNADE_* variables."""

    def __init__(self, folder, *options, **settings):
        key = settings.get("api_key", "").split(",")[0]
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        super().__init__(headers=headers, timeout=PATIENCE, trust_env=False)
        self.data_dir, self.log_file = folder / "data", folder / "server.log"
        arguments = ("serve", "--port", 0, "--data-dir", self.data_dir, *options)
        # Tests that run alongside would starve jobs of low priority.
        self.launch = command(*arguments, **{"api_processes": 2, "job_niceness": 0, **settings})
        folder.mkdir(exist_ok=True)

    def __enter__(self):
        super().__enter__()
        try:
            self.start()
        except BaseException:
            self.stop()
            raise
        return self

    def __exit__(self, *exception):
        self.stop()
        super().__exit__(*exception)

    def start(self):
        with self.log_file.open("w") as log:
            self.process = subprocess.Popen(**self.launch, stdout=log, stderr=log)
        self.base_url = eventually(self._announced_url)
        eventually(self._is_ready)

    def stop(self):
        self.process.terminate()
        return self.process.wait(PATIENCE)

    def log(self):
        lines = self.log_file.read_text().splitlines(keepends=True)
        return [json.loads(line) for line in lines if line.startswith("{") and line.endswith("\n")]

    def processes(self):
        return psutil.Process(self.process.pid).children(recursive=True)

    def process_for(self, role):
        """The latest process in the role "worker", "api-1", "api-2"..."""
        started = [entry for entry in self.log() if entry.get("role") == role and "child_pid" in entry]
        return psutil.Process(started[-1]["child_pid"])

    def working_child(self, job):
        """The process that does a job, once it is under way."""
        eventually(lambda: self.get(f"/v1/jobs/{job['id']}").json()["progress"]["fraction"] > 0)
        return psutil.Process(
            [e["child_pid"] for e in self.log() if e.get("task") == job["id"] and "child_pid" in e][-1]
        )

    def stored_files(self):
        return {path for path in (self.data_dir / "files").rglob("*") if path.is_file()}

    def upload(self, file, **options):
        """The finished dataset. `file` is a path under tests/inputs, or (name, bytes)."""
        if not isinstance(file, tuple):
            file = (Path(file).name, (INPUTS / file).read_bytes())
        response = self.post("/v1/datasets", files={"file": file}, params=options)
        assert response.status_code == 202, response.text
        return self._wait(f"/v1/datasets/{response.json()['id']}", ["processing"])

    def submit(self, dataset, model, **fields):
        response = self.post("/v1/jobs", json={"dataset": dataset["id"], "model": model, **fields})
        assert response.status_code == 202, response.text
        return response.json()

    def finish(self, job):
        return self._wait(f"/v1/jobs/{job['id']}", ["queued", "running"])

    def train(self, dataset, model, **fields):
        job = self.finish(self.submit(dataset, model, **fields))
        assert job["status"] == "succeeded", job["error"]
        return job

    def copy_model(self, ref, name):
        response = self.post(
            f"/v1/models/{name}/import", content=self.get(f"/v1/models/{ref}/export").content
        )
        assert response.status_code == 201, response.text
        return response.json()

    def _wait(self, path, unfinished):
        def finished():
            reply = self.get(path, params={"wait": 10}).json()
            return reply["status"] not in unfinished and reply

        return eventually(finished)

    def _announced_url(self):
        assert self.process.poll() is None, self.log_file.read_text()
        return next((entry["url"] for entry in self.log() if "url" in entry), None)

    def _is_ready(self):
        try:
            return self.get("/readyz").is_success
        except httpx.TransportError:
            return False
