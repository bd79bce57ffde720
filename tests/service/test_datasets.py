import socket

import pytest

from colonnade_service import limits
from tests.service.harness import INPUTS, eventually, problem


def test_upload_answers_at_once_and_is_followed(service):
    file = ("C:\\photos\\fruit.zip", (INPUTS / "archives/plain.zip").read_bytes())
    response = service.post("/v1/datasets", files={"file": file}, params={"image_size": 12})
    assert (response.status_code, response.json()["status"]) == (202, "processing")

    dataset = service.get(response.headers["location"], params={"wait": 60}).json()
    assert (dataset["status"], dataset["kind"], dataset["name"]) == ("ready", "images", "fruit.zip")
    assert max(dataset["image_shape"][:2]) == 12


def test_failed_and_deleted_datasets_leave_no_files(service):
    before = service.stored_files()
    failed = service.upload("archives/half.zip")
    assert failed["status"] == "failed"
    eventually(lambda: service.stored_files() == before, 5)
    assert failed["error"] in problem(
        service.post("/v1/jobs", json={"dataset": failed["id"], "model": "m"}), 409
    )

    ready = service.upload("archives/plain.zip", name="../../<b>x")
    assert ready["name"] == "../../<b>x"
    assert {path.parent.name for path in service.stored_files() - before} == {ready["id"]}
    assert service.delete(f"/v1/datasets/{ready['id']}").status_code == 204
    assert service.stored_files() == before
    assert ready["id"] in problem(service.get(f"/v1/datasets/{ready['id']}"), 404)


def test_lists_are_paged_newest_first(service):
    ids = [service.upload("tables/reference.csv")["id"] for _ in range(3)]
    first, second = (service.get("/v1/datasets", params={"limit": 2, "offset": n}).json() for n in (0, 2))
    assert [item["id"] for item in first["items"] + second["items"]][:3] == ids[::-1]
    assert first["total"] == second["total"] >= 3


@pytest.mark.parametrize(
    ("sent", "status", "named"),
    [
        ({"json": {"file": "a.zip"}}, 415, "multipart"),
        ({"content": b"PK\x03\x04"}, 415, "multipart"),
        ({"files": {"archive": ("a.zip", b"x")}}, 422, "'file'"),
        ({"files": {"file": ("a.csv", b"x")}, "data": {"label": "y"}}, 422, "query string"),
        ({"files": {"file": ("a.csv", b"x")}, "params": {"lable": "y"}}, 422, "lable"),
        ({"files": {"file": ("a.csv", b"x")}, "params": {"image_size": 0}}, 422, "image_size"),
        ({"files": {"file": ("a.csv", b"x")}, "params": {"wait": 61}}, 422, "wait"),
        ({"content": b"x", "headers": {"content-type": "multipart/form-data"}}, 400, "boundary"),
    ],
)
def test_a_bad_upload_says_what_was_expected(service, sent, status, named):
    assert named in problem(service.post("/v1/datasets", **sent), status)


def start_upload(service, length):
    connection = socket.create_connection((service.base_url.host, service.base_url.port), timeout=10)
    connection.sendall(
        b"POST /v1/datasets HTTP/1.1\r\nHost: localhost\r\nX-Request-ID: upload-%d\r\nContent-Length: %d\r\n"
        b"Content-Type: multipart/form-data; boundary=b\r\n\r\n"
        b'--b\r\nContent-Disposition: form-data; name="file"; filename="a.csv"\r\n\r\na,b\r\n1,x\r\n'
        % (length, length)
    )
    return connection


def test_an_upload_past_the_limit_is_refused_before_it_is_sent(service):
    with start_upload(service, limits.MAX_UPLOAD_BYTES + 1) as connection:
        assert connection.recv(4096).startswith(b"HTTP/1.1 413")


def test_a_dropped_upload_stores_nothing(service):
    before = service.stored_files(), service.get("/v1/datasets").json()["total"]
    start_upload(service, 100_000).close()
    eventually(lambda: any(entry.get("request_id") == "upload-100000" for entry in service.log()), 10)
    assert (service.stored_files(), service.get("/v1/datasets").json()["total"]) == before


def test_a_form_that_is_cut_off_is_not_taken_for_a_smaller_file(service):
    body = (
        b'--b\r\nContent-Disposition: form-data; name="file"; filename="a.csv"\r\n\r\na,b\r\n1,x\r\n2,y\r\n'
    )
    headers = {"content-type": "multipart/form-data; boundary=b"}
    assert service.post("/v1/datasets", content=body, headers=headers).is_client_error
