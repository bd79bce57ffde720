"""The files in docker/, as far as they can be tried without a Docker engine."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from tests.cluster.servers import HOST, free_ports, program
from tests.service.harness import INPUTS, Service

ROOT = Path(__file__).parents[2]
SECRETS = {"COLONNADE_API_KEY": "key", "POSTGRES_PASSWORD": "password", "S3_SECRET": "secret"}
NOBODY = {"user": 10001, "group": 10001, "extra_groups": []} if os.geteuid() == 0 else {}


@pytest.mark.cluster
@pytest.mark.parametrize("file", ["compose.yaml", "compose.cluster.yaml"])
def test_a_compose_file_is_valid_and_has_no_default_key(file):
    config = [program("docker-compose"), "--file", ROOT / "docker" / file, "config", "--format", "json"]
    services = json.loads(subprocess.check_output(config, env=SECRETS))["services"]
    assert {port["host_ip"] for service in services.values() for port in service.get("ports", [])} == {HOST}
    assert "COLONNADE_API_KEY" in subprocess.run(config, env={}, capture_output=True, text=True).stderr


def instructions(root):
    """The first of each of the Dockerfile's instructions, with its paths moved under `root`."""
    text = (ROOT / "docker/Dockerfile").read_text().replace("\\\n", "")
    text = re.sub(r"/(opt/colonnade|data)\b", lambda path: f"{root}{path[0]}", text)
    return dict(reversed(re.findall(r"^([A-Z]+) (.*)", text, re.MULTILINE)))


def copy_build_context(folder):
    folder.mkdir()
    for name in re.findall(r"^!(.*)", (ROOT / ".dockerignore").read_text(), re.MULTILINE):
        if (ROOT / name).is_dir():
            shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
        else:
            shutil.copy(ROOT / name, folder)


def public_python():
    """Root's own Python may lie where no other user can reach it."""
    own = Path(sys.executable).resolve()
    is_reachable = not NOBODY or all(folder.stat().st_mode & 1 for folder in own.parents)
    return own if is_reachable else Path("/usr/bin/python3")


@pytest.fixture
def root():
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        yield Path(folder)


@pytest.mark.slow
def test_the_images_commands_install_and_serve_without_the_checkout_or_root(root):
    image, source, data = instructions(root), root / "source", root / "data"
    copy_build_context(source)
    install = f'python() {{ "{public_python()}" "$@"; }}; {image["RUN"]}'
    subprocess.run(install, shell=True, check=True, cwd=source, stdout=subprocess.DEVNULL)
    shutil.rmtree(source)
    data.mkdir(0o700)
    if NOBODY:
        shutil.chown(data, NOBODY["user"], NOBODY["group"])

    env = dict(pair.split("=") for pair in image["ENV"].replace("$PATH", "/usr/bin:/bin").split())
    env |= {"COLONNADE_HOST": HOST, "COLONNADE_PORT": str(*free_ports(1)), "COLONNADE_API_KEY": "key"}
    container = {"env": env | {"HOME": str(data)}, "cwd": data, **NOBODY}
    health_check = json.loads(image["HEALTHCHECK"].partition("CMD")[2])
    service = Service(root, api_key="key")
    service.launch = {"args": json.loads(image["ENTRYPOINT"]) + json.loads(image["CMD"]), **container}
    with service:
        subprocess.run(health_check, check=True, **container)
        service.train(service.upload("archives/train_test.zip"), "fruit", params={"n_columns": 32})
        picture = (INPUTS / "images/rgb_16bit.png").read_bytes()
        assert service.post("/v1/models/fruit/classify", content=picture).json()["predictions"]
        for path in ("/", "/docs", "/v1/models/fruit/connectivity.png"):
            assert service.get(path).status_code == 200
    assert service.process.returncode == 0
    assert list((data / "cache/numba").iterdir())
    assert subprocess.run(health_check, capture_output=True, **container).returncode == 1
