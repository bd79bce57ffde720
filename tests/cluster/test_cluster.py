"""Two API replicas and two workers that share PostgreSQL and S3, and no disk."""

import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import psutil
import psycopg
import pytest
from obstore.store import from_url

from tests.resilience.parts import (
    BRIEF,
    ENDLESS,
    INSTANT,
    ROW,
    assert_published_once,
    child_for,
    children_for,
    noise,
    under_load,
)
from tests.service.harness import INPUTS, eventually, is_running, problem

pytestmark = pytest.mark.cluster


def stored(folder):
    return from_url("s3://colonnade/state").list(folder).collect()


def served_version(api, ref):
    return api.post(f"/v1/models/{ref}/encode", json=ROW).json().get("version")


@contextmanager
def away(server):
    server.crash()
    try:
        yield
    finally:
        server.start()


def test_what_one_replica_is_given_the_other_serves(cluster):
    a, b = cluster.apis
    dataset = a.upload("archives/train_test.zip")
    job = b.train(dataset, "fruit", params={"n_columns": 32})
    picture = (INPUTS / "images/rgb_16bit.png").read_bytes()
    from_a, from_b = (api.post("/v1/models/fruit/classify", content=picture) for api in (a, b))
    assert from_a.raise_for_status().json() == from_b.json()

    batch = a.finish(a.post("/v1/batches", json={"model": "fruit", "dataset": dataset["id"]}).json())
    assert len(b.get(f"/v1/jobs/{batch['id']}/output").text.splitlines()) == dataset["samples"] + 1
    assert not list(a.data_dir.parents[1].rglob("*.safetensors"))

    assert stored(f"models/{job['id']}")
    for path in ("/v1/models/fruit", f"/v1/datasets/{dataset['id']}"):
        assert b.delete(path).status_code == 204
    assert stored(f"models/{job['id']}") == stored(f"datasets/{dataset['id']}") == []


def test_an_upload_of_several_parts_arrives_whole(cluster):
    assert cluster.apis[0].upload(noise(4000))["samples"] == 4000


def test_replicas_agree_on_versions_jobs_and_aliases(cluster, table):
    a, b = cluster.apis
    request = {"json": {"dataset": table["id"], "model": "once", **INSTANT}}
    with ThreadPoolExecutor(6) as pool:
        copies = pool.map(lambda api: api.copy_model("first", "shared")["version"], [a, b] * 3)
        assert sorted(copies) == [1, 2, 3, 4, 5, 6]
        jobs = list(
            pool.map(
                lambda api: api.post("/v1/jobs", **request, headers={"idempotency-key": "k"}), [a, b] * 3
            )
        )
    assert len({job.json()["id"] for job in jobs}) == 1
    assert_published_once(a, jobs[0].json())

    a.put("/v1/models/shared/aliases/live", json={"version": 1})
    with under_load(b, "/v1/models/shared@live/encode", 2, json=ROW) as replies:
        for version in range(2, 7):
            a.put("/v1/models/shared/aliases/live", json={"version": version})
            assert served_version(a, "shared@live") == version
            eventually(lambda version=version: served_version(b, "shared@live") == version, 5)
    assert {reply.status_code for reply in replies} == {200}


def test_the_workers_share_the_jobs_and_any_replica_cancels(cluster, table):
    a, b = cluster.apis
    jobs = [a.submit(table, "endless", **ENDLESS) for _ in range(2)]
    owners = [cluster.worker_for(job) for job in jobs]
    assert owners[0] is not owners[1]
    for job, owner in zip(jobs, owners, strict=True):
        child = psutil.Process(child_for(owner, job))
        assert b.post(f"/v1/jobs/{job['id']}/cancel").json()["status"] == "cancelled"
        eventually(lambda child=child: not is_running(child), 2)


def test_nothing_is_lost_with_one_replica_and_one_worker(cluster, table):
    a, b = cluster.apis
    jobs = [a.submit(table, f"survivor-{i}", **BRIEF) for i in range(3)]
    with under_load(b, "/v1/models/first/encode", 1, json=ROW) as replies:
        lost = cluster.worker_for(jobs[0])
        lost.process.kill()
        a.process.kill()
        finished = [assert_published_once(b, job) for job in jobs]
    assert {reply.status_code for reply in replies} == {200}
    assert finished[0]["attempts"] == 2
    assert b.get("/readyz").json()["workers"] == 1
    a.process.wait()
    lost.start()
    a.start()
    cluster.await_workers(2)


def test_a_worker_that_vanishes_in_mid_transaction_is_replaced(cluster, table):
    api = cluster.apis[0]
    job = api.submit(table, "unlocked", **ENDLESS)
    lost = cluster.worker_for(job)
    [heir] = (worker for worker in cluster.workers if worker is not lost)
    # The worker's next report waits for this lock, gets it when the worker is frozen, and so keeps it.
    waiting = "SELECT count(*) FROM pg_locks WHERE NOT granted"
    with psycopg.connect(cluster.postgres.url()) as connection:
        connection.execute("SELECT id FROM tasks WHERE id = %s FOR UPDATE", [job["id"]])
        eventually(lambda: connection.execute(waiting).fetchone()[0])
        lost.process.send_signal(signal.SIGSTOP)
    try:
        eventually(lambda: children_for(heir, job), 60)
    finally:
        lost.process.send_signal(signal.SIGCONT)
        status = api.post(f"/v1/jobs/{job['id']}/cancel").json()["status"]
    assert status == "cancelled"
    cluster.await_workers(2)


def test_the_database_goes_away_and_comes_back(cluster, table):
    api = cluster.apis[0]
    assert served_version(api, "first") == 1
    jobs = [api.submit(table, f"patient-{i}", **BRIEF) for i in range(3)]
    cluster.worker_for(jobs[0])
    with under_load(api, "/v1/models/first/encode", 1, json=ROW) as replies, away(cluster.postgres):
        assert "database" in problem(api.get("/readyz"), 503)
        for refused in (api.get("/v1/jobs"), api.post("/v1/datasets", files={"file": b"a,b"})):
            assert "database" in problem(refused, 503)
            assert refused.headers["retry-after"]
        assert "colonnade_database_up 0" in api.get("/metrics").text
        eventually(lambda: stored(f"models/{jobs[0]['id']}"))  # the work has gone on
    assert {reply.status_code for reply in replies} == {200}
    assert [assert_published_once(api, job)["attempts"] for job in jobs] == [1, 1, 1]
    cluster.await_workers(2)


def test_the_storage_goes_away_and_comes_back(cluster, table):
    api = cluster.apis[0]
    assert served_version(api, "first") == 1
    with away(cluster.s3):
        assert "storage" in problem(api.get("/readyz"), 503)
        assert served_version(api, "first") == 1
        job = api.submit(table, "stored-late", **INSTANT)
        worker = cluster.worker_for(job)
        eventually(lambda: any(e.get("task") == job["id"] and "outcome" in e for e in worker.log()))
    assert_published_once(api, job)
