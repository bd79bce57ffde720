"""Completes the OpenAPI document with what FastAPI cannot see in the routes' signatures."""

import json
from typing import Any

from fastapi import FastAPI
from pydantic.json_schema import models_json_schema

from colonnade import ALGORITHMS
from colonnade_service.api import predictions, problems
from colonnade_service.api.examples import EXAMPLES
from colonnade_service.api.v2.messages import InferenceRequest

# Routes read or write these themselves.
_RAW_BODIES = (problems.Problem, predictions.Samples, InferenceRequest)


def add_to(app: FastAPI) -> None:
    generate = app.openapi

    def openapi() -> dict[str, Any]:
        if app.openapi_schema is None:
            _complete(generate()["components"]["schemas"])
        return generate()

    app.openapi = openapi  # type: ignore[method-assign]


def _complete(schemas: dict[str, Any]) -> None:
    _, raw = models_json_schema(
        [(body, "validation") for body in _RAW_BODIES], ref_template="#/components/schemas/{model}"
    )
    schemas |= raw["$defs"]
    # Generators would call its class JobRequest too.
    schemas["Job"]["properties"]["request"]["title"] = "Submission"
    for estimator in ALGORITHMS.values():
        for param in schemas[estimator.params_model().__name__]["properties"].values():
            _describe_default(param)
    for name, example in EXAMPLES.items():
        schemas[name]["examples"] = [example]
        if page := schemas.get(f"{name.removesuffix('Summary')}Page"):
            page["examples"] = [{"items": [EXAMPLES.get(f"{name}Summary", example)], "total": 1}]


def _describe_default(param: dict[str, Any]) -> None:
    """A generated client would send every default as if chosen, and go on sending it after an upgrade."""
    if (default := param.pop("default", None)) is not None:
        param["description"] = f"{param.get('description', '')} By default {json.dumps(default)}.".lstrip()
