import pytest

from colonnade import InputError
from colonnade_service import readers


@pytest.fixture
def read(tmp_path):
    """Reads bytes or text as an upload, which stays at `read.path`."""

    def read(content, **options):
        read.path.write_bytes(content.encode() if isinstance(content, str) else content)
        return readers.read_dataset(read.path, "upload", readers.ReadOptions(**options))

    read.path = tmp_path / "upload"
    return read


@pytest.fixture
def refusal(read):
    def refusal(content, **options):
        with pytest.raises(InputError) as error:
            read(content, **options)
        return str(error.value)

    return refusal
