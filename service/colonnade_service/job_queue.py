"""The durable queue: all that the service asks of DBOS."""

from collections.abc import Callable

import sqlalchemy as sa
from dbos import DBOS, DBOSClient, DBOSPortableJSONSerializer
from sqlalchemy.orm import Session

from colonnade_service.database import IDLE_TRANSACTION_SECONDS, Task

_APPLICATION = "colonnade"
# DBOS runs only work that was queued under the same version, so this must not follow the release.
_VERSION = "1"
_WORKFLOW = "run_task"
# Uploads have a queue to themselves, so that they never wait behind training.
_INGESTION_QUEUE, _JOB_QUEUE = "ingestion", "jobs"
_PARALLEL_INGESTIONS = 2
_POLL_SECONDS = 0.1


def migrate(engine: sa.Engine) -> None:
    DBOS.migrate(engine.url.render_as_string(hide_password=False))


class Producer:
    def __init__(self, engine: sa.Engine) -> None:
        self._client = DBOSClient(
            system_database_engine=engine,
            serializer=DBOSPortableJSONSerializer(),
            application_name=_APPLICATION,
            lazy=True,
            retry_connection_errors=False,
        )

    def enqueue(self, session: Session, task: Task) -> None:
        """Queue the task in the transaction that stores it, so that neither exists without the other."""
        self._client.enqueue_in_transaction(
            session,
            {
                "workflow_name": _WORKFLOW,
                "workflow_id": task.id,
                "queue_name": _INGESTION_QUEUE if task.kind == "ingest" else _JOB_QUEUE,
                "app_version": _VERSION,
            },
            task.id,
        )


def start_consuming(engine: sa.Engine, worker: str, parallel_jobs: int, run: Callable[[str], None]) -> None:
    """Call `run` on a thread with each task's id, at least once. What `worker` left undone comes again."""
    DBOS(
        config={
            "name": _APPLICATION,
            "application_version": _VERSION,
            "executor_id": worker,
            "system_database_url": engine.url.render_as_string(hide_password=False),
            "serializer": DBOSPortableJSONSerializer(),
            "sys_db_idle_transaction_timeout_sec": IDLE_TRANSACTION_SECONDS,
            "run_migrations": False,
            "log_level": "WARNING",
        }
    )

    @DBOS.step(name="attempt")
    def attempt(task_id: str) -> None:
        run(task_id)

    # Tasks count their own crashes: DBOS would count clean restarts too, and give up without a word.
    @DBOS.workflow(name=_WORKFLOW, max_recovery_attempts=None)
    def run_task(task_id: str) -> None:
        attempt(task_id)

    DBOS.launch()
    for name, concurrency in ((_INGESTION_QUEUE, _PARALLEL_INGESTIONS), (_JOB_QUEUE, parallel_jobs)):
        DBOS.register_queue(name, worker_concurrency=concurrency, polling_interval_sec=_POLL_SECONDS)


def requeue_from(worker: str) -> int:
    """Give the unfinished tasks of a worker that is gone to the others. Returns how many it had."""
    return len(DBOS.recover_workflows([worker]))


def stop_consuming() -> None:
    DBOS.destroy()
