// How well a classifier did.

import { h } from "../dom.js";
import { count, counted, percent } from "../format.js";
import { figures, scrolling } from "./layout.js";
import { heatMap } from "./pictures.js";

const MOST_CLASSES_IN_A_TABLE = 40;
const LONGEST_LEVEL_NAME = 3;
const MEASURED_ON = {
  test: "from the test split",
  validation: "from the validation split",
  hold_out: "held out from training",
  cross_validation: "by cross-validation",
};

export const scores = (metrics) =>
  figures(
    ["Accuracy", percent(metrics.accuracy), "of unseen samples are right"],
    ["Balanced accuracy", percent(metrics.balanced_accuracy), "with all classes weighted alike"],
    ["Baseline", percent(metrics.majority_baseline), "by guessing the largest class"],
    ["Measured on", counted(metrics.samples, "sample"), MEASURED_ON[metrics.evaluated_on]],
  );

export function confusionMatrix({ classes, confusion }) {
  const shares = confusion.map((row) => {
    const total = row.reduce((sum, value) => sum + value);
    return row.map((value) => value / (total || 1));
  });
  if (classes.length > MOST_CLASSES_IN_A_TABLE)
    return heatMap(shares, `Confusion of ${classes.length} classes`);

  const name = (text, scope) => h("th", { scope, title: text }, h("span", {}, text));
  const cell = (row, column) =>
    h(
      "td",
      {
        class: `${row === column ? "right" : "wrong"} ${shares[row][column] > 0.55 ? "strong" : ""}`,
        title: `${classes[row]} taken for ${classes[column]}: ${percent(shares[row][column])}`,
        // The root makes a single mistake visible.
        "--share": Math.sqrt(shares[row][column]),
      },
      confusion[row][column] ? count(confusion[row][column]) : h("span", { class: "unseen" }, 0),
    );
  const hasLongNames = classes.some((text) => text.length > LONGEST_LEVEL_NAME);
  return scrolling(
    "Counts by true and predicted class",
    h(
      "table",
      { class: `confusion ${hasLongNames ? "long-names" : ""}`, "--classes": classes.length },
      h(
        "thead",
        {},
        h(
          "tr",
          {},
          h("td"),
          classes.map((text) => name(text, "col")),
        ),
      ),
      h(
        "tbody",
        {},
        classes.map((text, row) =>
          h(
            "tr",
            {},
            name(text, "row"),
            classes.map((_, i) => cell(row, i)),
          ),
        ),
      ),
    ),
    "tall",
  );
}
