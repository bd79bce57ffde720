import shlex
import shutil

import pytest
from scipy import sparse

from tests.cli.photos import write_photos
from tests.clients.samples import examples
from tests.service.harness import INPUTS


@pytest.mark.slow
def test_the_examples_run_as_written(run, tmp_path, monkeypatch):
    write_photos(tmp_path / "photos", ["cat", "dog"])
    shutil.copy(tmp_path / "photos/dog/0.png", tmp_path / "photo.png")
    shutil.copy(INPUTS / "tables/reference.csv", tmp_path / "fruit.csv")
    monkeypatch.chdir(tmp_path)
    for line in "".join(examples("cli.md", "sh")).splitlines():
        program, *arguments = shlex.split(line)
        assert program == "colonnade"
        assert run(*arguments).stdout
    assert sparse.load_npz("codes.npz").shape[0] == 16
