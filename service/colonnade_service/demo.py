"""The first model, `digits`, trained from the 8×8 pictures that scikit-learn ships."""

import io
import logging
import time

import numpy as np
from sklearn.datasets import load_digits

from colonnade_service import catalog, tasks
from colonnade_service.backend import Backend
from colonnade_service.database import Task
from colonnade_service.settings import Settings

log = logging.getLogger(__name__)

NAME = "digits"


def train_unless_present(settings: Settings) -> None:
    backend = Backend(settings)
    with backend.transaction() as session:
        # Looked for first: a job that ends in between then shows up as a model.
        job = next(
            (t for t in tasks.unfinished(session) if t.kind == "train" and t.request["model"] == NAME), None
        )
        if NAME in catalog.all_references(session):
            return
    log.info("Training the demo model. The first time, this also compiles the kernels.")
    if not job:
        dataset = _wait(backend, tasks.submit_upload(backend, _digits(), NAME, "digits.npz", {}))
        request = {"dataset": dataset.id, "model": NAME, "algorithm": "asp", "params": {}, "seed": 0}
        job = tasks.submit(backend, "train", request, {"dataset": tasks.as_input(dataset)})
    _wait(backend, job)
    log.info("The demo model is ready: POST a picture to /v1/models/%s/classify", NAME)


def _digits() -> io.BytesIO:
    digits, file = load_digits(), io.BytesIO()
    np.savez(file, x=(digits.images * 255 / 16).round().astype(np.uint8), y=digits.target)
    file.seek(0)
    return file


def _wait(backend: Backend, task: Task) -> Task:
    while not (task := tasks.get(backend, [task.kind], task.id)).finished:
        time.sleep(0.1)
    if task.status != "succeeded":
        log.error("The demo model was not trained: %s", task.error or task.status)
        raise SystemExit(1)
    return task
