import os
from contextlib import ExitStack
from dataclasses import dataclass

import pytest

from tests.cluster.servers import PASSWORD, S3, S3_SECRET, Postgres, running
from tests.resilience.parts import INSTANT, Worker, children_for
from tests.service.harness import Service, eventually

KEY = "api-secret"


@dataclass
class Cluster:
    apis: list[Service]
    workers: list[Worker]
    postgres: Postgres
    s3: S3

    def worker_for(self, job):
        return eventually(lambda: next((w for w in self.workers if children_for(w, job)), None))

    def await_workers(self, count):
        for api in self.apis:
            eventually(lambda api=api: api.get("/readyz").json().get("workers") == count)


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """Two API replicas and two workers, each with a folder of its own. Tests leave them running."""
    folder = tmp_path_factory.mktemp("cluster")
    with ExitStack() as stack:
        postgres, s3 = stack.enter_context(running(Postgres)), stack.enter_context(running(S3))
        environment = stack.enter_context(pytest.MonkeyPatch.context())
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            environment.delenv(name)
        for name, value in s3.variables.items():
            environment.setenv(name, value)
        settings = {
            "database_url": postgres.url(),
            "storage_url": "s3://colonnade/state",
            "worker_timeout_seconds": 5,
            "api_processes": 1,
            "api_key": KEY,
            "log_level": "debug",
        }
        # The workers and the first replica meet an empty database at the same moment.
        workers = [
            stack.enter_context(Worker(folder / f"{name}.log", folder / name, **settings))
            for name in ("worker-a", "worker-b")
        ]
        apis = [
            stack.enter_context(Service(folder / name, "--no-worker", **settings))
            for name in ("api-a", "api-b")
        ]
        cluster = Cluster(apis, workers, postgres, s3)
        cluster.await_workers(2)
        yield cluster
    for host in (*apis, *workers):
        log = host.log_file.read_text()
        assert not any(secret in log for secret in (KEY, PASSWORD, S3_SECRET))
        assert "unexpected error" not in log


@pytest.fixture(scope="module")
def table(cluster):
    """A dataset, from which the encoder `first` has been trained."""
    dataset = cluster.apis[0].upload("tables/reference.csv")
    cluster.apis[1].train(dataset, "first", **INSTANT)
    return dataset
