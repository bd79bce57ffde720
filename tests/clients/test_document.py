import json
import re

import jsonschema_rs
import pytest

from openapi import generate
from tests.clients.samples import ROOT

STALE = "Run `python openapi/generate.py` and commit the result."
COMMITTED = ROOT / "openapi"


@pytest.fixture(scope="module")
def document():
    return json.loads((COMMITTED / generate.DOCUMENT).read_text("utf-8"))


@pytest.fixture(scope="module")
def operations(document):
    return [
        (path, operation) for path, methods in document["paths"].items() for operation in methods.values()
    ]


def test_the_committed_document_is_what_the_service_serves(keyed, document):
    assert keyed.get("/openapi.json").json() == document, STALE


@pytest.mark.slow
def test_the_committed_client_is_what_the_document_gives(tmp_path):
    def sources(folder):
        package = folder / generate.CLIENT
        return {file.relative_to(package): file.read_bytes() for file in package.rglob("*.py")}

    generate.generate(tmp_path)
    fresh, committed = sources(tmp_path), sources(COMMITTED)
    assert [file for file in fresh | committed if fresh.get(file) != committed.get(file)] == [], STALE


def test_operations_have_clean_ids_and_descriptions(operations):
    ids = [operation["operationId"] for _, operation in operations]
    assert len(set(ids)) == len(ids)
    assert [id for id in ids if not re.fullmatch(r"[a-z]+(_[a-z]+){0,2}", id)] == []
    assert [path for path, operation in operations if not operation.get("description")] == []


def test_errors_are_typed(operations):
    for path, operation in operations:
        errors = [reply["content"] for status, reply in operation["responses"].items() if status >= "400"]
        assert errors or path in ("/healthz", "/v2/health/live")
        media_type, name = (
            ("json", "InferenceError") if path.startswith("/v2") else ("problem+json", "Problem")
        )
        expected = {f"application/{media_type}": {"schema": {"$ref": f"#/components/schemas/{name}"}}}
        assert all(error == expected for error in errors), path


def test_every_json_body_has_a_schema_and_an_example_that_fits_it(document, operations):
    bodies = [b for _, op in operations for b in (op.get("requestBody", {}), *op["responses"].values())]
    contents = [content for body in bodies for content in body.get("content", {}).items()]
    for ref in {content["schema"]["$ref"] for media_type, content in contents if media_type.endswith("json")}:
        schema = document["components"]["schemas"][ref.rpartition("/")[2]]
        assert "examples" in schema, f"Add an example of {ref} to api/examples.py."
        jsonschema_rs.validate({"$ref": ref, "components": document["components"]}, schema["examples"][0])
