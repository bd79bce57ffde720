"""kill -9 of each kind of process, at each stage of a job."""

import os
import signal
from contextlib import ExitStack

import httpx
import psutil
import pytest

from tests.resilience.parts import (
    BRIEF,
    ENDLESS,
    INSTANT,
    assert_published_once,
    child_for,
    children_for,
    writes_held_up,
)
from tests.service.harness import eventually, is_running, problem

slow = pytest.mark.slow


def answers(service):
    try:
        return service.get("/readyz", headers={"connection": "close"}).is_success
    except httpx.TransportError:
        return False


def kill(service, victim, child=None):
    match victim:
        case "child":
            os.kill(child, signal.SIGKILL)
        case "worker":
            service.process_for("worker").kill()
        case "api":
            processes = [service.process_for(role) for role in ("api-1", "api-2")]
            for process in processes:
                process.kill()
            eventually(lambda: not any(map(is_running, processes)), 10)
        case "supervisor":
            processes = service.processes()
            service.process.kill()
            service.process.wait()
            eventually(lambda: not any(map(is_running, processes)), 10)


@pytest.mark.parametrize(
    ("victim", "stage"),
    [
        ("child", "training"),
        ("api", "training"),
        ("worker", "stored"),
        pytest.param("child", "starting", marks=slow),
        pytest.param("api", "queued", marks=slow),
        pytest.param("api", "stored", marks=slow),
        pytest.param("worker", "queued", marks=slow),
        pytest.param("worker", "starting", marks=slow),
        pytest.param("worker", "training", marks=slow),
        pytest.param("supervisor", "queued", marks=slow),
        pytest.param("supervisor", "training", marks=slow),
        pytest.param("supervisor", "stored", marks=slow),
    ],
)
def test_a_job_publishes_one_version_whatever_is_killed(service, table, victim, stage):
    ahead = service.submit(table, "ahead", **ENDLESS) if stage == "queued" else None
    job = service.submit(table, f"{victim}-{stage}", **BRIEF)
    child = child_for(service, ahead or job)
    with ExitStack() as stack:
        if stage == "training":
            service.working_child(job)
        if stage == "stored":  # the model file is complete, and its version not yet published
            stack.enter_context(writes_held_up(service))
            eventually(lambda: list((service.data_dir / "files/models" / job["id"]).glob("*.safetensors")))
        kill(service, victim, child)
    if victim == "supervisor":
        service.start()
    eventually(lambda: answers(service))
    if ahead:
        service.post(f"/v1/jobs/{ahead['id']}/cancel").raise_for_status()

    was_interrupted = victim != "api" and stage != "queued"
    assert assert_published_once(service, job)["attempts"] == 1 + was_interrupted


def test_a_job_that_keeps_crashing_fails_with_a_reason(service, table):
    job = service.submit(table, "doomed", **ENDLESS)
    for attempt in range(1, 5):
        kill(service, "child", child_for(service, job, attempt))
    job = service.finish(job)
    assert job["status"] == "failed"
    assert "crashed or was killed 4 times" in job["error"]
    problem(service.get("/v1/models/doomed"), 404)
    service.train(table, "next-in-line", **INSTANT)


@slow
def test_a_job_that_keeps_taking_its_worker_down_fails_too(service, table):
    job = service.submit(table, "deadly", **ENDLESS)
    for attempt in range(1, 5):
        child = psutil.Process(child_for(service, job, attempt))
        kill(service, "worker")
        eventually(lambda child=child: not is_running(child), 10)
    assert "4 times" in service.finish(job)["error"]


@pytest.mark.parametrize("victim", ["child", pytest.param("worker", marks=slow)])
def test_an_upload_is_read_again_after_a_kill(service, table, victim):
    total = service.get("/v1/datasets").json()["total"]
    long_table = b"a,b,label\n" + b"1.5,2,x\n3,4.5,y\n" * 100_000
    dataset = service.post("/v1/datasets", files={"file": ("long.csv", long_table)}).json()
    kill(service, victim, child_for(service, dataset))

    dataset = service.get(f"/v1/datasets/{dataset['id']}?wait=60").json()
    assert (dataset["status"], dataset["samples"]) == ("ready", 200_000)
    assert len(children_for(service, dataset)) == 2
    assert service.get("/v1/datasets").json()["total"] == total + 1
