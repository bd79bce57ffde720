import shutil
import subprocess
from pathlib import Path

import pytest

from tests.clients.samples import ROOT, examples


def run(command):
    result = subprocess.run(command, shell=True, cwd="typescript", capture_output=True, text=True)
    assert result.returncode == 0, f"{command}\n{result.stdout}{result.stderr}"
    return result.stdout


@pytest.mark.node
def test_a_generated_client_compiles_and_makes_real_calls(as_in_the_manual):
    assert shutil.which("npm"), "Install Node.js 20.19 or newer, or leave this out with -m 'not node'."
    (folder := Path("typescript")).mkdir()
    shutil.copy(ROOT / "openapi/openapi.json", ".")
    shutil.copy(ROOT / "openapi/typescript/package.json", folder)
    shutil.copy("photo.png", folder)
    [example] = examples("clients.md", "ts")
    (folder / "example.ts").write_text(example)

    run("npm install --ignore-scripts --no-audit --no-fund && npm run generate")
    run("node_modules/.bin/tsc --strict --target es2022 --module node16 --skipLibCheck example.ts")
    models, label = run("node example.js").splitlines()
    assert "colours" in models.split()
    assert label == "blue"
