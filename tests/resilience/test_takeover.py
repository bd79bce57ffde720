"""Two workers on one data folder, one of which is lost."""

import signal

import psutil
import pytest

from tests.resilience.parts import (
    BRIEF,
    ENDLESS,
    Worker,
    assert_published_once,
    child_for,
    children_for,
    writes_held_up,
)
from tests.service.harness import Service, eventually, is_running

pytestmark = pytest.mark.slow
SETTINGS = {"worker_timeout_seconds": 4}


@pytest.fixture
def service(tmp_path):
    with Service(tmp_path, "--no-worker", api_processes=1, **SETTINGS) as service:
        yield service


@pytest.fixture
def workers(service, tmp_path):
    with (
        Worker(tmp_path / "a.log", service.data_dir, **SETTINGS) as a,
        Worker(tmp_path / "b.log", service.data_dir, **SETTINGS) as b,
    ):
        eventually(lambda: service.get("/readyz").json()["workers"] == 2)
        yield a, b


def start(service, workers, fields):
    """The job, the worker that took it, and the other one."""
    job = service.submit(service.upload("tables/reference.csv"), "shared", **fields)
    owner = eventually(lambda: next((worker for worker in workers if children_for(worker, job)), None))
    return job, owner, workers[owner is workers[0]]


def freeze(service, worker):
    with writes_held_up(service):  # or it could stop with SQLite's only write lock in its hand
        worker.process.send_signal(signal.SIGSTOP)


def test_another_worker_takes_over_from_one_that_never_returns(service, workers):
    job, lost, heir = start(service, workers, BRIEF)
    lost.process.kill()
    assert assert_published_once(service, job)["attempts"] == 2
    assert children_for(heir, job)
    assert service.get("/readyz").json()["workers"] == 1


def test_a_worker_that_was_given_up_does_not_spoil_the_published_model(service, workers):
    job, late, _ = start(service, workers, BRIEF)
    straggler = psutil.Process(child_for(late, job))
    straggler.suspend()
    freeze(service, late)
    assert service.finish(job)["status"] == "succeeded"

    straggler.resume()
    eventually(lambda: not is_running(straggler))
    late.process.send_signal(signal.SIGCONT)
    eventually(lambda: service.get("/readyz").json()["workers"] == 2)
    assert_published_once(service, job)


def test_a_job_comes_back_to_a_worker_that_was_given_up(service, workers):
    job, late, heir = start(service, workers, ENDLESS)
    straggler = psutil.Process(child_for(late, job))
    freeze(service, late)
    child_for(heir, job)
    late.process.send_signal(signal.SIGCONT)
    eventually(lambda: not is_running(straggler), 10)

    heir.process.kill()
    eventually(lambda: len(children_for(late, job)) == 2, 60)
