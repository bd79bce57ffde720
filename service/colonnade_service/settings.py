"""Server settings. Each is also a COLONNADE_* variable; docs/operations.md lists them."""

from ipaddress import ip_address
from pathlib import Path
from typing import Annotated, Literal, Self

import joblib
import psutil
from pydantic import BeforeValidator, Field, PositiveFloat, PositiveInt, SecretStr, model_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict


def _split(value: object) -> object:
    return value.replace(",", " ").split() if isinstance(value, str) else value


Keys = Annotated[list[SecretStr], NoDecode, BeforeValidator(_split)]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="COLONNADE_", env_ignore_empty=True, hide_input_in_errors=True
    )

    host: str = "127.0.0.1"
    port: int = Field(8000, ge=0, le=65535)
    demo: bool = False
    no_worker: bool = False
    log_level: Literal["debug", "info", "warning", "error"] = "info"

    data_dir: Path = Path("colonnade-data")
    database_url: SecretStr | None = None
    storage_url: str | None = None

    api_key: Keys = []
    predict_key: Keys = []

    api_processes: PositiveInt = Field(default_factory=joblib.cpu_count)
    max_requests: PositiveInt = 512
    model_cache_mb: PositiveInt = 1024
    drain_seconds: PositiveInt = 20

    max_queued_jobs: PositiveInt = 1000
    parallel_jobs: PositiveInt = 1
    job_niceness: int = Field(10, ge=0, le=19)
    job_memory_mb: PositiveInt = Field(default_factory=lambda: _machine_memory() * 4 // 5 // 2**20)
    worker_timeout_seconds: PositiveFloat = 15

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        if self.predict_key and not self.api_key:
            raise ValueError("COLONNADE_PREDICT_KEY needs COLONNADE_API_KEY to be set as well.")
        if self.demo and self.no_worker:
            raise ValueError("--demo trains a model, so it cannot go with --no-worker.")
        return self


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _machine_memory() -> int:
    """In a container, the container's share."""
    cap = Path("/sys/fs/cgroup/memory.max")
    share = cap.read_text().strip() if cap.exists() else "max"
    return psutil.virtual_memory().total if share == "max" else int(share)
