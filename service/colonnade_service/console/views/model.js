// The frame around a model's tabs. Each tab gets the route of the very version that is shown.

import * as api from "../api.js";
import { fill, h } from "../dom.js";
import * as format from "../format.js";
import { button } from "../parts/controls.js";
import { errorNotice, heading, link, loading, stack, tag } from "../parts/layout.js";
import connectivity from "./connectivity.js";
import overview from "./overview.js";
import predict from "./predict.js";
import versions from "./versions.js";

const TABS = {
  "": ["Overview", overview],
  try: ["Try it", predict],
  connectivity: ["Connectivity", connectivity],
  versions: ["Versions", versions],
};

export default async function model(context, ref, current = "") {
  const model = await api.get(api.path`models/${ref}`, context.signal);
  const { name, version, dataset } = model;
  const route = api.path`models/${name}@${version}`;
  const tabs = Object.entries(TABS).map(([tab, [title]]) =>
    h(
      "a",
      {
        href: `#/${route}${tab && "/"}${tab}`,
        "aria-current": tab === current && "page",
        "data-focus": tab === current && document.querySelector(".tabs") !== null,
      },
      title,
    ),
  );
  const labels = h("span", { class: "tags" });
  const showAliases = (aliases) =>
    labels.replaceChildren(tag(`v${version}`), ...aliases.map((alias) => tag(alias, "accent")));
  showAliases(model.aliases);
  const body = stack(loading());
  const [, view] = TABS[current];
  view(model, { ...context, route, showAliases })
    .catch((error) => errorNotice(error.message))
    .then((content) => fill(body, content));
  return [
    heading({
      parent: ["Models", "#/models"],
      title: name,
      tags: labels,
      about: [
        `${model.algorithm} · ${format.moment(model.created_at)}`,
        dataset && [" · trained on ", link(api.path`#/datasets/${dataset.id}`, dataset.name)],
      ],
      actions: button("Export", () => api.download(`${route}/export`, `${name}-${version}.safetensors`)),
    }),
    h("nav", { class: "tabs", "aria-label": "Model" }, tabs),
    body,
  ];
}
