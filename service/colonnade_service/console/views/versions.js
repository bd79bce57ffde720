import * as api from "../api.js";
import { h, refill } from "../dom.js";
import { moment, percent } from "../format.js";
import { deleteButton, field, form, select, submitButton, textInput, toast } from "../parts/controls.js";
import { beside, card, link, table, tag } from "../parts/layout.js";

export default async function versions(model, { signal, showAliases }) {
  const home = api.path`models/${model.name}`;
  const [versionList, aliasList] = [h("div"), h("div")];
  const alias = textInput({ required: true, value: "production" });
  const target = select([]);

  async function refresh() {
    const all = await api.all(`${home}/versions`, signal);
    const aliases = all.flatMap(({ version, aliases }) => aliases.map((name) => ({ name, version })));
    refill(versionList, table(versionColumns, all));
    refill(aliasList, aliases.length > 0 && table(aliasColumns, aliases));
    const chosen = Number(target.value) || model.version;
    target.replaceChildren(
      ...all.map(({ version }) => new Option(`v${version}`, version, false, version === chosen)),
    );
    showAliases(aliases.filter(({ version }) => version === model.version).map(({ name }) => name));
  }

  async function point() {
    const set = await api.put(home + api.path`/aliases/${alias.value.trim()}`, {
      version: Number(target.value),
    });
    await refresh();
    toast(`${set.model}@${set.alias} now points at version ${set.version}.`);
  }

  const removal = (what, route, consequence, after = refresh) =>
    deleteButton(
      { what, route, consequence, after },
      { class: "button small", "aria-label": `Delete ${what}` },
    );
  const leave = () => (location.hash = "#/models");
  const removeVersion = ({ version }) =>
    removal(
      `version ${version}`,
      `${home}@${version}`,
      "Its file goes for good, and its number is not used again.",
      version === model.version ? leave : refresh,
    );
  const removeAlias = ({ name }) =>
    removal(
      `the alias ${name}`,
      home + api.path`/aliases/${name}`,
      "Requests that use it will fail. The version stays.",
    );

  const versionColumns = [
    ["Version", ({ version }) => link(`#/${home}@${version}`, `v${version}`)],
    ["Algorithm", ({ algorithm }) => algorithm, "minor"],
    ["Accuracy", ({ accuracy }) => percent(accuracy), "number"],
    ["Published", ({ created_at }) => moment(created_at), "number minor"],
    [h("span", { class: "unseen" }, "Actions"), removeVersion, "number"],
  ];
  const aliasColumns = [
    ["Alias", ({ name }) => tag(name, "accent")],
    ["Points at", ({ version }) => `v${version}`],
    [h("span", { class: "unseen" }, "Actions"), removeAlias, "number"],
  ];

  await refresh();
  const fields = h("div", { class: "fields narrow" }, field("Alias", alias), field("Version", target));
  const everything = { what: `the model ${model.name}`, route: home, after: leave };
  const consequence = "All its versions and aliases go for good, and requests to it will fail.";
  const removeModel = deleteButton({ ...everything, consequence }, { "aria-label": "Delete the model" });
  const purpose = `Programs that call ${model.name}@production switch versions when you move that alias.`;
  return [
    beside(
      card("Versions", "Newest first.", versionList),
      card("Aliases", purpose, aliasList, form(point, fields, submitButton("Set alias"))),
    ),
    card("Delete the model", consequence, h("div", { class: "actions" }, removeModel)),
  ];
}
