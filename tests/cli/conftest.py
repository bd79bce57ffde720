import json

import pytest
from typer.testing import CliRunner

from colonnade_service.cli import app
from tests.cli.photos import CLASSES, write_photos
from tests.clients.samples import FULL_KEY, PREDICT_KEY
from tests.service.harness import INPUTS, Service


@pytest.fixture(scope="session")
def service(tmp_path_factory):
    keys = {"api_key": FULL_KEY, "predict_key": PREDICT_KEY}
    with Service(tmp_path_factory.mktemp("cli"), api_processes=1, **keys) as service:
        yield service
    assert [entry for entry in service.log() if "traceback" in entry] == []


@pytest.fixture(scope="session")
def run(service):
    """Runs `colonnade ARGS` against the service, and checks its exit code."""

    def run(*args, code=0, key=FULL_KEY, **env):
        env |= {"COLONNADE_URL": str(service.base_url), "COLONNADE_API_KEY": key}
        result = CliRunner().invoke(app, list(map(str, args)), env=env, catch_exceptions=False)
        assert result.exit_code == code, result.output
        return result

    return run


@pytest.fixture(scope="session")
def photos(tmp_path_factory):
    return write_photos(tmp_path_factory.mktemp("pictures") / "photos", CLASSES)


@pytest.fixture(scope="session")
def stripes(run, photos):
    """What training the model `stripes` on `photos` printed."""
    return run("train", photos, "--model", "stripes", "--set", "n_columns=32", "--set", "mirror=false")


@pytest.fixture(scope="session")
def gems(run):
    """The job that trained the model `gems` on a table."""
    options = ["--algorithm", "dbn", "--set", "architecture=[16]", "--set", "epochs=60", "--seed", 3]
    table = INPUTS / "tables/label_first.csv"
    return json.loads(run("train", table, "--model", "gems", "--label", "variety", *options, "--json").stdout)
