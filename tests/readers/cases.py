"""The files in tests/inputs with their right answers, and the checks that readers and routes share."""

import csv
import json
from pathlib import Path

import pytest

INPUTS = Path(__file__).parent.parent / "inputs"
CASES = json.loads((INPUTS / "cases.json").read_text(encoding="utf-8"))["cases"]


def cases_of(*groups):
    return pytest.mark.parametrize(
        "case", [pytest.param(case, id=case["path"]) for case in CASES if case["group"] in groups]
    )


def expected(case, refused):
    """The expected outcome that is a refusal, or that is not."""
    outcomes = case["expect"].get("any_of", [case["expect"]])
    fitting = [outcome for outcome in outcomes if outcome.get("refuse", False) == refused]
    assert fitting, f"should {'not ' * refused}have been refused"
    return fitting[0]


def check_refusal(case, message):
    message = message.replace(Path(case["path"]).name, "").lower()
    assert any(outcome.get("refuse") for outcome in case["expect"].get("any_of", [case["expect"]])), message
    expect = expected(case, refused=True)
    assert all(text.lower() in message for text in expect.get("message_all", [])), message
    assert any(text.lower() in message for text in expect.get("message_any", [""])), message


def check_summary(case, summary):
    """`summary` is a dataset as the API describes it."""
    expect = expected(case, refused=False)
    warnings = " ".join(summary["warnings"])
    assert summary["classes"] == expect["counts"]
    assert summary["samples"] == sum(expect["counts"].values())
    assert summary["splits"] == {split: sum(n.values()) for split, n in expect.get("splits", {}).items()}
    assert all(text in warnings for text in expect.get("must_mention", []))
    if case["group"] != "table":
        return
    columns = summary["columns"]
    assert [column["name"] for column in columns if column["type"] != "ignored"] == expect["columns"]
    for kind in ("numeric", "categorical"):
        assert {column["name"] for column in columns if column["type"] == kind} == set(expect[kind])
    gaps = {c["name"]: c["missing"] for c in columns if c["missing"] and c["type"] != "label"}
    assert gaps == expect.get("missing", {})
    assert sum(column["type"] == "ignored" for column in columns) == len(expect.get("not_features", []))
    assert ("set aside" in warnings) == ("not_features" in expect)
    if "unlabelled_rows" in expect:
        assert f"{expect['unlabelled_rows']} rows with no label" in warnings


def reference_rows():
    with (INPUTS / "tables/reference.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file))
