"""Every file in tests/inputs, over HTTP. tests/readers checks the pixels and cells behind these answers."""

import json
import math
from pathlib import Path

import pytest
from PIL import Image

from colonnade_service import batch_files
from tests.readers.cases import INPUTS, cases_of, check_refusal, check_summary, expected
from tests.readers.files import encoded


def is_refused(case, response):
    if response.is_success:
        return False
    assert response.is_client_error, response.text
    check_refusal(case, response.json()["detail"])
    return True


def classify_rows(service, path):
    body = (INPUTS / path).read_bytes()
    if path.endswith(".json"):
        body = b'{"rows": %s}' % body
    content_type = "application/json" if path.endswith(".json") else "text/csv"
    return service.post("/v1/models/gems/classify", content=body, headers={"content-type": content_type})


def features(response):
    (code,) = response.json()["codes"]
    values = dict(zip(code["indices"], code["values"], strict=True))
    return [values.get(index, 0) for index in range(code["size"])]


@cases_of("archive", "table")
def test_upload(service, case):
    dataset = service.upload(case["path"], **({"label": case["label"]} if "label" in case else {}))
    if dataset["status"] == "failed":
        check_refusal(case, dataset["error"])
    else:
        check_summary(case, dataset)


@cases_of("image")
@pytest.mark.parametrize("as_form", [False, True])
def test_image(service, fruit, case, as_form):
    def encode(path, **request):
        request = request or {"content": (INPUTS / path).read_bytes()}
        return service.post("/v1/models/fruit/encode", params={"output": "dense"}, **request)

    path = case["path"]
    data, content_type = (INPUTS / path).read_bytes(), case.get("content_type")
    if as_form:
        response = encode(path, files={"files": (Path(path).name, data, content_type)})
    else:
        response = encode(path, content=data, headers={"content-type": content_type} if content_type else {})
    if is_refused(case, response):
        return
    same_as = expected(case, refused=False)["same_as"]
    (other,) = {"images/reference.png", "images/reference_grey.png"} - {same_as}
    wrong = [Image.open(INPUTS / other), *map(Image.open(INPUTS / same_as).transpose, Image.Transpose)]
    found = features(response)
    nearest_wrong = min(math.dist(found, features(encode(path, content=encoded(one)))) for one in wrong)
    assert math.dist(found, features(encode(same_as))) < nearest_wrong


@cases_of("rows")
def test_rows(service, gems, case):
    response = classify_rows(service, case["path"])
    if is_refused(case, response):
        return
    expect = expected(case, refused=False)
    reply = json.loads(response.text, parse_constant=pytest.fail)
    predictions = reply["predictions"]
    assert len(predictions) == expect["predictions"]
    assert all(sum(prediction["probabilities"].values()) == pytest.approx(1) for prediction in predictions)
    assert all(text in " ".join(reply["warnings"]) for text in expect.get("must_mention", []))
    if "labels" in expect:
        assert [prediction["label"] for prediction in predictions] == expect["labels"]
    if "same_predictions_as" in expect:
        reference = classify_rows(service, expect["same_predictions_as"]).json()["predictions"]
        for row in expect.get("row_indexes", range(len(predictions))):
            same = pytest.approx(reference[row]["probabilities"], abs=expect["tolerance"]["abs"])
            assert predictions[row]["probabilities"] == same


@pytest.mark.parametrize(("text", "cell"), [("+", "+"), ("-", "-"), ("-1.5", "-1.5"), ("-A1", "'-A1")])
def test_a_sign_alone_is_no_formula(text, cell):
    assert batch_files._as_text(text) == cell


def test_among_several_tables_the_one_at_fault_is_named(service, gems):
    good = (INPUTS / "tables/predict/columns_reordered.csv").read_bytes()

    def classify(second):
        files = [("files", ("first.csv", good)), ("files", ("second.csv", second))]
        return service.post("/v1/models/gems/classify", files=files).json()

    assert classify(good.replace(b"85.0", b"long"))["detail"].startswith("second.csv: In line 2")
    (warning,) = classify(good.replace(b"Nord", b"West"))["warnings"]
    assert warning.startswith('second.csv: The column "region"')
