import socket
import subprocess

import httpx
import pytest

from tests.service.harness import Service, command, eventually, problem

FULL, NEXT, PREDICT = "full-secret", "next-secret", "predict-secret"


@pytest.fixture(scope="module")
def locked(tmp_path_factory, service, gems):
    """Has keys, no worker, and room for little."""
    keys = {"api_key": f"{FULL},{NEXT}", "predict_key": PREDICT}
    small = {"api_processes": 1, "max_requests": 2, "max_queued_jobs": 1, "log_level": "debug"}
    with Service(tmp_path_factory.mktemp("locked"), "--no-worker", **keys, **small) as locked:
        locked.post("/v1/models/gems/import", content=service.get("/v1/models/gems/export").content)
        yield locked


def bearer(key):
    return {"Authorization": f"Bearer {key}"}


def test_keys_open_what_they_should_and_stay_out_of_the_log(locked, rows):
    with httpx.Client(base_url=locked.base_url, trust_env=False) as stranger:
        for path in ("/healthz", "/readyz", "/docs", "/openapi.json"):
            assert stranger.get(path).status_code == 200
        for path in ("/v1/models", "/metrics", "/static/%2e%2e/v1/models"):
            assert stranger.get(path).status_code in (401, 404)
        refused = stranger.post("/v1/models/gems/classify", json=rows)
    assert "Bearer" in problem(refused, 401)
    assert refused.headers["www-authenticate"] == "Bearer"
    problem(locked.get("/v1/models", headers=bearer(FULL[:-1])), 401)
    assert locked.get("/v1/models", headers={**bearer(NEXT), "Host": "models.example"}).status_code == 200

    for task in ("classify", "encode"):
        assert locked.post(f"/v1/models/gems/{task}", json=rows, headers=bearer(PREDICT)).status_code == 200
    for method, path in [("GET", "gems/export"), ("DELETE", "gems"), ("POST", "classify/import")]:
        assert "predict-only" in problem(
            locked.request(method, f"/v1/models/{path}", headers=bearer(PREDICT)), 403
        )
    assert "secre" not in locked.log_file.read_text()


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "https://other.example"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Host": "other.example"},
        {"Host": "localhost.other.example", "Origin": "http://localhost.other.example"},
        {"Sec-Fetch-Site": "cross-site"},
    ],
)
def test_without_a_key_other_pages_are_kept_out(service, headers):
    assert "COLONNADE_API_KEY" in problem(service.get("/v1/models", headers=headers), 403)


@pytest.mark.parametrize("host", ["localhost:8000", "127.0.0.1", "[::1]:8000"])
def test_without_a_key_its_own_pages_get_in(service, host):
    assert service.get("/v1/models", headers={"Host": host, "Origin": f"http://{host}"}).status_code == 200


def test_it_does_not_start_on_an_open_address_without_a_key(tmp_path):
    arguments = command("serve", "--host", "0.0.0.0", "--port", 0, "--data-dir", tmp_path, api_key=" ")
    refusal = subprocess.run(**arguments, capture_output=True, text=True, timeout=60)
    assert refusal.returncode == 1
    assert "COLONNADE_API_KEY" in refusal.stderr


def test_too_many_predictions_get_429_until_there_is_room(locked, rows):
    head = f"POST /v1/models/gems/classify HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {FULL}\r\n"
    with socket.create_connection((locked.base_url.host, locked.base_url.port)) as slow:
        slow.sendall(head.encode() + b"Content-Length: 9\r\n\r\n")
        eventually(lambda: locked.post("/v1/models/gems/classify", json=rows).status_code == 429, 10)
        assert locked.post("/v1/models/gems/classify", json=rows).headers["retry-after"] == "1"
        assert locked.get("/healthz").status_code == 200
    eventually(lambda: locked.post("/v1/models/gems/classify", json=rows).status_code == 200, 10)


def test_a_full_queue_gets_429_and_stores_nothing(locked):
    waiting = locked.post("/v1/datasets", files={"file": b"a,b"}).json()
    before = locked.stored_files()
    assert "queue" in problem(locked.post("/v1/datasets", files={"file": b"a,b"}), 429)
    assert locked.stored_files() == before
    assert "still processing" in problem(
        locked.post("/v1/jobs", json={"dataset": waiting["id"], "model": "m"}), 409
    )
    assert locked.get("/readyz").json() == {"status": "ready", "workers": 0}
