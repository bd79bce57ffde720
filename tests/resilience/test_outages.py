"""A full disk, a database that takes no writes, and a damaged file. tests/cluster stops real servers."""

import shutil
import subprocess
from contextlib import contextmanager, suppress

import psutil
import pytest

from tests.resilience.parts import (
    BRIEF,
    INSTANT,
    ROW,
    assert_published_once,
    child_for,
    noise,
    under_load,
    writes_held_up,
)
from tests.service.harness import Service, eventually, problem

MIB = 2**20
# Makes a model file of 12 MB from `noise`.
BULKY = {"algorithm": "rbm", "params": {"n_components": 1000, "epochs": 1}}


@contextmanager
def files_limited_to(size, service):
    def set_limit(soft):
        for process in service.processes():
            with suppress(psutil.NoSuchProcess):
                process.rlimit(psutil.RLIMIT_FSIZE, (soft, psutil.RLIM_INFINITY))

    set_limit(size)
    try:
        yield
    finally:
        set_limit(psutil.RLIM_INFINITY)


def assert_large_writes_fail_cleanly(service, pictures):
    before = service.stored_files()
    assert "disk is full" in problem(service.post("/v1/datasets", files={"file": noise(4000)}), 507)
    job = service.finish(service.submit(pictures, "bulky", **BULKY))
    assert job["status"] == "failed"
    assert "disk is full" in job["error"]
    assert service.post("/v1/models/first/encode", json=ROW).status_code == 200
    assert service.stored_files() == before
    assert [path for path in service.data_dir.glob("run/*/**/*") if path.is_file()] == []


@pytest.mark.skipif(not psutil.LINUX, reason="only Linux sets the limits of another process")
def test_a_write_that_finds_no_room_fails_cleanly(service, table):
    pictures = service.upload(noise(8))
    with files_limited_to(8 * MIB, service):
        assert_large_writes_fail_cleanly(service, pictures)
    assert service.train(pictures, "bulky", **BULKY)["result"]["version"] == 1


@pytest.fixture
def small_disk(tmp_path):
    (disk := tmp_path / "data").mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=32m", "tmpfs", disk]).returncode:
        pytest.skip("mounting a small disk needs root")
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


def fill(disk, leaving):
    with (disk / "filler").open("ab", buffering=0) as filler, suppress(OSError):
        while shutil.disk_usage(disk).free > leaving:
            filler.write(bytes(4096))


@pytest.mark.slow
def test_the_service_outlasts_a_disk_that_is_full_to_the_last_byte(small_disk, tmp_path):
    with Service(tmp_path, api_processes=1) as service:
        table, pictures = service.upload("tables/reference.csv"), service.upload(noise(8))
        service.train(table, "first", **INSTANT)
        fill(small_disk, leaving=6 * MIB)
        assert_large_writes_fail_cleanly(service, pictures)

        accepted = [service.submit(table, f"accepted-{i}", **BRIEF) for i in range(2)]
        child_for(service, accepted[0])
        fill(small_disk, leaving=0)
        assert "disk is full" in problem(service.post("/v1/datasets", files={"file": noise(8)}), 507)
        eventually(lambda: any("disk is full" in entry["message"] for entry in service.log()[-3:]))
        assert service.post("/v1/models/first/encode", json=ROW).status_code == 200
        assert service.get("/v1/jobs").status_code == 200

        (small_disk / "filler").unlink()
        for job in map(service.finish, accepted):
            assert job["status"] == "succeeded" or "disk is full" in job["error"]
        assert_published_once(service, service.submit(table, "afterwards", **INSTANT))


@pytest.mark.slow
def test_predictions_and_a_running_job_outlast_a_locked_database(service, table):
    job = service.submit(table, "patient", **BRIEF)
    child_for(service, job)
    with writes_held_up(service), under_load(service, "/v1/models/first/encode", 1, json=ROW) as replies:
        refused = service.put("/v1/models/first/aliases/live", json={"version": 1})
    assert "database" in problem(refused, 503)
    assert refused.headers["retry-after"]
    assert {reply.status_code for reply in replies} == {200}
    assert assert_published_once(service, job)["attempts"] == 1


@pytest.mark.parametrize("damage", [lambda file: file[:-1] + bytes([file[-1] ^ 1]), lambda file: file[:100]])
def test_a_damaged_model_file_reaches_nobody_until_it_is_restored(service, table, damage):
    before = service.stored_files()
    ref = f"rotten@{service.copy_model('first', 'rotten')['version']}"
    [path] = service.stored_files() - before
    intact = path.read_bytes()
    path.write_bytes(damage(intact))
    assert "damaged" in problem(service.post(f"/v1/models/{ref}/encode", json=ROW), 503)
    assert "damaged" in problem(service.get(f"/v1/models/{ref}/export"), 503)
    assert service.post("/v1/models/first/encode", json=ROW).status_code == 200

    path.write_bytes(intact)
    assert service.post(f"/v1/models/{ref}/encode", json=ROW).status_code == 200
