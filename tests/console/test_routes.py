import base64
import io
import re

import httpx
import numpy as np
from PIL import Image

from tests.console import uploads
from tests.console.uploads import ACROSS, CATEGORY, COLUMN, DOWN
from tests.service.harness import problem


def pixels(png):
    return np.asarray(Image.open(io.BytesIO(png)))


def test_the_console_loads_without_a_key_but_data_does_not(keyed):
    with httpx.Client(base_url=keyed.base_url, trust_env=False) as stranger:
        home = stranger.get("/")
        assert home.headers["content-type"].startswith("text/html")
        policy = home.headers["content-security-policy"]
        assert "default-src 'none'" in policy
        assert "unsafe" not in policy
        files = re.findall(r'"(static/[^"]+)"', home.text)
        assert {stranger.get(file).status_code for file in files} == {200}
        assert stranger.get("/static/console/index.html").headers["content-security-policy"] == policy
        problem(stranger.get("/v1/datasets/any/samples"), 401)


def test_sample_pictures_are_exact_and_the_classes_take_turns(keyed):
    dataset = keyed.upload(("stripes.zip", uploads.archive()))
    route = f"/v1/datasets/{dataset['id']}/samples"
    page = keyed.get(route, params={"limit": 100}).json()
    assert page["total"] == len({sample["name"] for sample in page["items"]}) == 52
    assert [sample["label"] for sample in page["items"]] == [DOWN, ACROSS] * 26
    for sample in page["items"]:
        seed = int(re.search(r"(\d+)\.png", sample["name"])[1])
        uploaded = uploads.stripes(sample["label"], seed)
        np.testing.assert_array_equal(pixels(base64.b64decode(sample["image"])), pixels(uploaded))
    assert keyed.get(route, params={"limit": 3, "offset": 50}).json()["items"] == page["items"][50:]


def test_unlabelled_colour_pictures_keep_their_order(keyed):
    pictures = np.random.default_rng(0).integers(0, 256, (4, 6, 9, 3), dtype=np.uint8)
    np.savez(file := io.BytesIO(), x=np.asfortranarray(pictures))
    dataset = keyed.upload(("noise.npz", file.getvalue()), labelled=False)
    samples = keyed.get(f"/v1/datasets/{dataset['id']}/samples").json()["items"]
    np.testing.assert_array_equal([pixels(base64.b64decode(s["image"])) for s in samples], pictures)
    assert {sample["label"] for sample in samples} == {None}


def test_sample_rows_have_numbers_categories_and_gaps(keyed):
    dataset = keyed.upload(("gems.csv", uploads.sheet()))
    samples = keyed.get(f"/v1/datasets/{dataset['id']}/samples", params={"limit": 4}).json()["items"]
    assert [(sample["label"], sample["row"]) for sample in samples] == [
        (DOWN, {"weight": 8, COLUMN: CATEGORY}),
        (ACROSS, {"weight": None, COLUMN: "dull"}),
        (DOWN, {"weight": 8.5, COLUMN: CATEGORY}),
        (ACROSS, {"weight": 0.25, COLUMN: "dull"}),
    ]


def test_an_unreadable_or_unknown_dataset_has_no_samples(keyed):
    dataset = keyed.upload(("half.zip", uploads.archive()[:100]))
    assert dataset["error"] in problem(keyed.get(f"/v1/datasets/{dataset['id']}/samples"), 409)
    problem(keyed.get("/v1/datasets/unknown/samples"), 404)
