import io
import json

import numpy as np
import pytest

from colonnade import ALGORITHMS, Classifier
from tests.service.harness import INPUTS, eventually, is_running, problem

# Runs until it is stopped, for all that a test can tell.
ENDLESS = {"algorithm": "rbm", "params": {"n_components": 4000, "epochs": 10_000, "batch_size": 1}}


def test_images_train_asp_and_are_measured_on_their_test_split(fruit):
    metrics = fruit["result"]["metrics"]
    assert fruit["request"]["algorithm"] == "asp"
    assert (fruit["result"]["model"], fruit["result"]["version"]) == ("fruit", 1)
    assert (metrics["evaluated_on"], metrics["samples"]) == ("test", 7)
    assert fruit["progress"]["fraction"] == 1


def test_tables_train_ca_and_are_cross_validated(gems):
    assert gems["request"]["algorithm"] == "ca"
    assert gems["result"]["metrics"]["evaluated_on"] == "cross_validation"
    assert gems["result"]["metrics"]["accuracy"] > 0.9
    assert gems["curve"]


@pytest.mark.parametrize("algorithm", [name for name, e in ALGORITHMS.items() if "table" in e.input_kinds])
def test_every_algorithm_trains_encodes_and_reports(service, table, rows, algorithm):
    name = f"by-{algorithm}"
    job = service.train(table, name, algorithm=algorithm)

    classified = service.post(f"/v1/models/{name}/classify", json=rows)
    if issubclass(ALGORITHMS[algorithm], Classifier):
        assert [answer["label"] for answer in classified.json()["predictions"]] == ["jade", "amber", "coral"]
    else:
        assert "cannot classify" in problem(classified, 422)
        assert job["result"]["metrics"] is None
    assert len(service.post(f"/v1/models/{name}/encode", json=rows).json()["codes"]) == 3
    assert 0 < service.get(f"/v1/models/{name}/connectivity").json()["connectivity"] <= 1


def test_unlabelled_data_trains_encoders_only(service):
    dataset = service.upload("tables/reference.csv", labelled=False)
    assert "no labels" in problem(
        service.post("/v1/jobs", json={"dataset": dataset["id"], "model": "m"}), 422
    )
    service.train(dataset, "unlabelled", algorithm="rbm", params={"n_components": 8})
    assert service.get("/v1/models/unlabelled").json()["classes"] is None


@pytest.mark.parametrize(
    ("fields", "status", "named"),
    [
        ({"dataset": "nope"}, 404, "nope"),
        ({"dataset": "a\0b"}, 404, "no dataset"),
        ({"model": "../up"}, 422, "model"),
        ({"model": "line\n"}, 422, "model"),
        ({"algorithm": "forest"}, 422, "algorithm"),
        ({"algorithm": "asp"}, 422, "takes images"),
        ({"params": {"n_nuerons": 3}}, 422, "params.n_nuerons"),
        ({"params": {"n_neurons": 0}}, 422, "params.n_neurons"),
        ({"params": {"n_jobs": 64}}, 422, "params.n_jobs"),
        ({"params": [1]}, 422, "params"),
        ({"seed": -1}, 422, "seed"),
        ({"epochs": 3}, 422, "epochs"),
    ],
)
def test_a_bad_job_is_refused_by_name(service, table, fields, status, named):
    response = service.post("/v1/jobs", json={"dataset": table["id"], "model": "refused", **fields})
    assert named in problem(response, status)


@pytest.mark.parametrize(
    ("body", "status", "named"),
    [
        ((INPUTS / "images/reference.png").read_bytes(), 415, "JSON"),
        (b"dataset=1&model=a", 400, "JSON"),
        (b"", 400, "JSON"),
        (b'{"model": "\\ud800"}', 400, "JSON"),
        (b"[" * 40 + b"]" * 40, 422, "depth limit"),
        (b"[" * 100_000, 422, "depth limit"),
        (b" " * 2**21, 413, "limit"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_json_route_says_that_it_wants_json(service, body, status, named):
    assert named in problem(service.post("/v1/jobs", content=body), status)


def test_an_idempotency_key_makes_one_job(service, table):
    # Sent as `curl -d` sends it.
    headers = {"Idempotency-Key": "once", "Content-Type": "application/x-www-form-urlencoded"}
    request = {"dataset": table["id"], "model": "once", "algorithm": "rbm", "params": {"epochs": 1}}
    first, again = (
        service.post("/v1/jobs?wait=60", content=json.dumps(request), headers=headers) for _ in "12"
    )
    assert first.json()["id"] == again.json()["id"]
    assert service.finish(again.json())["result"]["version"] == 1
    other = service.post("/v1/jobs", content=json.dumps(request | {"seed": 1}), headers=headers)
    assert "Idempotency-Key" in problem(other, 409)


def test_events_follow_a_job_to_its_end(service, table):
    job = service.submit(table, "followed")
    with service.stream("GET", f"/v1/jobs/{job['id']}/events") as response:
        assert response.headers["content-type"].startswith("text/event-stream")
        events = [json.loads(line[5:]) for line in response.iter_lines() if line.startswith("data:")]
    assert "running" in [event["status"] for event in events]
    assert events[-1] == service.finish(job)
    problem(service.get("/v1/jobs/nope/events"), 404)


def test_a_long_job_holds_its_dataset_but_no_upload_and_can_be_cancelled(service):
    dataset = service.upload("tables/reference.csv")
    running, queued = (service.submit(dataset, "endless", **ENDLESS) for _ in "12")
    child = service.working_child(running)

    assert eventually(lambda: service.get(f"/v1/jobs/{running['id']}").json()["curve"])
    assert service.upload("archives/plain.zip")["status"] == "ready"
    assert "in use" in problem(service.delete(f"/v1/datasets/{dataset['id']}"), 409)
    assert [job["id"] for job in service.get("/v1/jobs?status=queued").json()["items"]] == [queued["id"]]

    for job in (queued, running):
        assert service.post(f"/v1/jobs/{job['id']}/cancel").json()["status"] == "cancelled"
    eventually(lambda: not is_running(child), 2)
    assert service.delete(f"/v1/datasets/{dataset['id']}").status_code == 204
    problem(service.get("/v1/models/endless"), 404)


def test_a_finished_job_can_be_deleted_but_not_cancelled(service, table, rows):
    job = service.train(table, "outlives", algorithm="rbm", params={"epochs": 1})
    assert "succeeded" in problem(service.post(f"/v1/jobs/{job['id']}/cancel"), 409)
    assert service.delete(f"/v1/jobs/{job['id']}").status_code == 204
    problem(service.get(f"/v1/jobs/{job['id']}"), 404)
    assert service.post("/v1/models/outlives/encode", json=rows).status_code == 200


def test_parameters_that_imply_too_much_memory_fail_the_job(service):
    pictures = np.random.default_rng(0).integers(0, 256, (4, 1024, 1024, 3), dtype=np.uint8)
    np.savez(file := io.BytesIO(), x=pictures, y=[0, 1, 0, 1])
    dataset = service.upload(("large.npz", file.getvalue()), image_size=1024)
    job = service.finish(service.submit(dataset, "huge", algorithm="rbm", params={"n_components": 20_000}))
    assert job["status"] == "failed"
    assert "would need about" in job["error"]


@pytest.mark.slow
def test_pictures_with_too_many_patches_to_list_still_train_and_serve(service):
    pictures = np.random.default_rng(0).integers(0, 256, (3, 200, 200), dtype=np.uint8)
    np.savez(file := io.BytesIO(), x_train=pictures[:2], y_train=[0, 1], x_test=pictures[2:], y_test=[0])
    dataset = service.upload(("wide.npz", file.getvalue()), image_size=200)
    service.train(dataset, "wide", params={"activity": 0.9})
    picture = (INPUTS / "images/reference.png").read_bytes()
    assert service.post("/v1/models/wide/classify", content=picture).status_code == 200
    assert "too many" in problem(service.post("/v1/models/wide/encode?output=patches", content=picture), 422)


def test_divergence_fails_the_job_and_publishes_nothing(service, table):
    job = service.finish(service.submit(table, "diverged", algorithm="rbm", params={"learning_rate": 1000}))
    assert job["status"] == "failed"
    assert "diverge" in job["error"]
    problem(service.get("/v1/models/diverged"), 404)


def test_algorithms_are_listed_with_their_parameters(service):
    listed = {item["name"]: item for item in service.get("/v1/algorithms").json()["items"]}
    assert list(listed) == list(ALGORITHMS)
    assert "n_columns" in listed["asp"]["params"]["properties"]
    assert not listed["rbm"]["classifies"]
