import pytest

from tests.resilience.parts import INSTANT
from tests.service.harness import Service


@pytest.fixture(scope="session")
def service(tmp_path_factory):
    """Shared, so each test leaves it running and picks model names of its own."""
    with Service(tmp_path_factory.mktemp("resilience")) as service:
        yield service


@pytest.fixture(scope="session")
def table(service):
    """A dataset, from which the encoder `first` has been trained."""
    dataset = service.upload("tables/reference.csv")
    service.train(dataset, "first", **INSTANT)
    return dataset
