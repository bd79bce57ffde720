import os
import subprocess
import sys

import pytest

from tests.clients.samples import FULL_KEY, ROOT
from tests.service.harness import Service

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"

# Generated names and ids would meet nothing but 404. Deleting keeps them, so that the real ones last.
CONFIG = """
[parameters]
"query.wait" = 0

[[operations]]
include-path-regex = "^/v./models/"
exclude-method = "DELETE"
parameters = {{ ref = "loans", name = "loans", "path.version" = "1" }}

[[operations]]
include-path-regex = "^/v1/datasets/"
exclude-method = "DELETE"
parameters = {{ "path.id" = "{dataset}" }}

[[operations]]
include-path-regex = "^/v1/jobs/"
exclude-method = "DELETE"
parameters = {{ "path.id" = "{job}" }}

[[operations]]
include-operation-id = "create_job"
parameters = {{ "body.dataset" = "{dataset}" }}

[[operations]]
include-operation-id = "create_batch"
parameters = {{ "body.dataset" = "{dataset}", "body.model" = "loans" }}
"""


@pytest.mark.slow
def test_schemathesis_finds_no_500_and_no_reply_outside_the_schema(tmp_path, publish):
    settings = {"api_key": FULL_KEY, "api_processes": 1, "log_level": "debug"}
    with Service(tmp_path, **settings) as service:
        publish(service, "loans")
        dataset = service.upload(("rows.csv", b"age,job,label\n" + b"41,clerk,a\n25,cook,b\n33,cook,a\n" * 4))
        job = service.finish(
            service.post("/v1/batches", json={"model": "loans", "dataset": dataset["id"]}).json()
        )
    (tmp_path / "schemathesis.toml").write_text(CONFIG.format(dataset=dataset["id"], job=job["id"]))

    # Without a worker, the generated jobs are accepted and never run.
    with Service(tmp_path, "--no-worker", **settings) as service:
        options = {
            "url": service.base_url,
            "header": f"Authorization: Bearer {FULL_KEY}",
            "checks": CHECKS,
            "phases": "examples,coverage,fuzzing",
            "max-examples": 10,
            "max-redirects": 0,
            "seed": 0,
            "generation-database": "none",
            "suppress-health-check": "all",
        }
        command = [sys.executable, "-m", "schemathesis.cli", "run", ROOT / "openapi/openapi.json"]
        command += [f"--{name}={value}" for name, value in options.items()]
        env = os.environ | {"no_proxy": "127.0.0.1"}
        result = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr

    answered = {
        (entry["method"], entry["path"]) for entry in service.log() if entry.get("status") in (200, 202)
    }
    predictions = ("/v1/models/loans/classify", "/v1/models/loans/encode", "/v2/models/loans/infer")
    for path in ("/v1/jobs", "/v1/batches", "/v1/datasets", *predictions):
        assert ("POST", path) in answered
    assert ("GET", f"/v1/jobs/{job['id']}/output") in answered
