"""Uploads a dataset and trains a model on it."""

import json
from pathlib import Path
from typing import Any

from colonnade_service.cli.folders import as_one_file
from colonnade_service.cli.names import segment
from colonnade_service.cli.remote import Refusal, Remote
from colonnade_service.cli.terminal import Exit, Json, fail, note, warn


def parse_settings(settings: list[str]) -> Json:
    params = {}
    for setting in settings:
        key, equals, text = setting.partition("=")
        if not equals:
            fail(f"--set takes KEY=VALUE, not {setting}.", Exit.USAGE)
        params[key.strip()] = _value(text.strip())
    return params


def train(remote: Remote, path: Path, reading: Json, request: Json) -> Json:
    """The finished job."""
    _check_before_upload(remote, request)
    with as_one_file(path) as file:
        dataset = remote.upload(file, path.resolve().name if path.is_dir() else path.name, **reading)
    label = f", from the column {dataset['label']}" if dataset["label"] else ""
    classes = f" in {len(dataset['classes']):,} classes{label}" if dataset["classes"] else ""
    note(f"Dataset {dataset['id']}: {dataset['samples']:,} samples{classes}.")
    warn(dataset["warnings"])
    try:
        job = remote.post("/v1/jobs", json={"dataset": dataset["id"], **request})
    except Refusal:
        remote.request("DELETE", f"/v1/datasets/{dataset['id']}")
        raise
    return remote.finish(job)


def _value(text: str) -> Any:
    """JSON, or else text. NaN stays text, since a request cannot carry it."""
    try:
        value = json.loads(text)
        json.dumps(value, allow_nan=False)
    except ValueError:
        return text
    return value


def _check_before_upload(remote: Remote, request: Json) -> None:
    """A slip of the finger should not cost an upload of gigabytes."""
    known = {item["name"]: item["params"]["properties"] for item in remote.get("/v1/algorithms")["items"]}
    if (algorithm := request["algorithm"]) is not None:
        if algorithm not in known:
            fail(f"--algorithm is one of {', '.join(known)}, not {algorithm}.", Exit.USAGE)
        known = {algorithm: known[algorithm]}
    for key in request["params"]:
        if not any(key in params for params in known.values()):
            lists = " ".join(f"{name} has {', '.join(params)}." for name, params in known.items())
            fail(f"There is no parameter {key}. {lists}", Exit.USAGE)
    try:
        remote.get(f"/v1/models/{segment(request['model'])}/versions", limit=1)
    except Refusal as refusal:
        if refusal.status == 422:
            fail("--model takes up to 64 letters, digits, dots, dashes and underscores.", Exit.USAGE)
        if refusal.status != 404:
            raise
