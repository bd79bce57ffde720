import { path } from "../api.js";
import { h } from "../dom.js";
import * as format from "../format.js";
import { empty, heading, link, tag } from "../parts/layout.js";
import { listing } from "../parts/listing.js";

const COLUMNS = [
  ["Name", (model) => link(path`#/models/${model.name}`, model.name)],
  ["Newest", (model) => [tag(`v${model.version}`), model.aliases.map((alias) => tag(alias, "accent"))]],
  ["Algorithm", (model) => model.algorithm, "minor"],
  ["Takes", (model) => format.kind(model.kind), "minor"],
  ["Accuracy", (model) => format.percent(model.accuracy), "number"],
  ["Published", (model) => format.moment(model.created_at), "number minor"],
];

export default async function models(context) {
  const none = empty(
    h("h2", {}, "No models yet"),
    "Upload pictures or a table, and train your first model on them.",
    h("a", { class: "button primary", href: "#/datasets" }, "Upload a dataset"),
  );
  return [
    heading({ title: "Models", about: "Trained, measured and ready to answer." }),
    await listing(context, "models", COLUMNS, none),
  ];
}
