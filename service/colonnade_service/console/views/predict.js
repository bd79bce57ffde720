import * as api from "../api.js";
import { fill, h } from "../dom.js";
import { count, percent } from "../format.js";
import { bars } from "../parts/charts.js";
import { button, dropZone, field, form, select, submitButton, textInput } from "../parts/controls.js";
import * as ui from "../parts/layout.js";
import { samplePicture, sparseCode } from "../parts/pictures.js";

const EXAMPLES = 20;
const SHOWN_CLASSES = 5;
const MOST_FIELDS_IN_SIGHT = 24;
const TINY_PICTURE = 64;

export default async function predict(model, { route, signal }) {
  const isTable = model.input.kind === "table";
  const invitation = `${isTable ? "Fill in a row" : "Give the model a picture"} to see its answer and its sparse code.`;
  const answer = ui.stack(
    h("div", { class: "card" }, ui.empty(h("h2", {}, "Nothing asked yet"), invitation)),
  );
  const spoken = h("p", { class: "unseen", role: "status" });
  let latest;

  /** `shown` is the picture that was asked about, if any. */
  async function ask(body, shown) {
    const asked = (latest = Promise.all([
      model.classes && api.post(`${route}/classify`, body),
      api.post(`${route}/encode`, body),
    ]));
    answer.ariaBusy = "true";
    const content = await asked.then(
      ([classified, encoded]) => results(classified?.predictions[0], encoded, shown),
      (error) => ui.errorNotice(error.message),
    );
    if (asked !== latest) return;
    fill(answer, content).ariaBusy = null;
    fill(spoken, answer.querySelector(".verdict")?.innerText);
    answer.firstElementChild.scrollIntoView({ block: "nearest" });
  }

  // The dataset may be gone, or belong to the service that the model was imported from.
  const examples = model.dataset
    ? api.get(api.path`datasets/${model.dataset.id}/samples?limit=${EXAMPLES}`, signal).then(
        (page) => page.items,
        () => [],
      )
    : Promise.resolve([]);
  const input = isTable ? rowCard(model.input.columns, examples, ask) : pictureCard(examples, ask);
  return [ui.beside(input, answer), spoken];
}

function pictureCard(examples, ask) {
  const askAboutFile = (file) => {
    const shown = h("img", { src: URL.createObjectURL(file), alt: file.name });
    shown
      .decode()
      .then(() => shown.classList.toggle("pixels", shown.naturalWidth <= TINY_PICTURE))
      .catch(() => (shown.hidden = true)) // browsers cannot show every format that the service reads
      .finally(() => URL.revokeObjectURL(shown.src));
    ask(api.form("files", [file]), shown);
  };
  const example = (sample) =>
    h(
      "button",
      { onclick: () => ask({ images: [sample.image] }, samplePicture(sample)) },
      samplePicture(sample),
    );
  const gallery = ui.stack();
  examples.then((samples) => {
    if (!samples.length) return;
    const about = h(
      "p",
      { class: "muted" },
      "Or pick one from its dataset, which it may have seen in training:",
    );
    fill(gallery, about, h("div", { class: "gallery" }, samples.map(example)));
  });
  const zone = {
    title: "Drop a picture here",
    hint: "It is scaled to the size that the model takes.",
    accept: "image/*,.heic",
  };
  return ui.card("Picture", null, dropZone(zone, askAboutFile), gallery);
}

function rowCard(columns, examples, ask) {
  const inputs = columns.map(({ name, categories }) => [
    name,
    categories
      ? select([["", "unknown"], ...categories.map((c) => [c, c])])
      : textInput({ placeholder: "unknown" }),
  ]);
  const submit = () =>
    ask({ rows: [Object.fromEntries(inputs.map(([name, input]) => [name, input.value || null]))] });
  let turn = 0;
  const useExample = async () => {
    const samples = await examples;
    const { row } = samples[turn++ % samples.length];
    for (const [name, input] of inputs) input.value = row[name] ?? "";
    await submit();
  };
  const exampleButton = button("Use a row of the dataset", useExample, { hidden: true });
  examples.then((samples) => (exampleButton.hidden = !samples.length));
  const fields = h(
    "div",
    { class: "fields narrow" },
    inputs.map(([name, input]) => field(name, input)),
  );
  return ui.card(
    "Row",
    "Leave out what you do not know.",
    form(submit, inputs.length > MOST_FIELDS_IN_SIGHT ? ui.scrolling("Values", fields) : fields, [
      submitButton("Ask the model"),
      exampleButton,
    ]),
  );
}

function results(prediction, { codes: [code], warnings }, shown) {
  const active = code.indices.length;
  return [
    ui.warnings(warnings),
    prediction && ui.card("Answer", null, probabilities(prediction, shown)),
    ui.card(
      "Sparse code",
      `${count(active)} of ${count(code.size)} units are active (${percent(active / code.size)}).`,
      !prediction && shown && h("div", { class: "verdict" }, shown),
      sparseCode(code),
    ),
  ];
}

function probabilities({ label, probabilities }, shown) {
  const ranked = Object.entries(probabilities).sort((a, b) => b[1] - a[1]);
  const others = ranked.length - SHOWN_CLASSES;
  return [
    h(
      "div",
      { class: "verdict" },
      shown,
      h(
        "div",
        {},
        h("strong", {}, label),
        h("p", { class: "muted" }, `${percent(probabilities[label])} likely`),
      ),
    ),
    bars(ranked.slice(0, SHOWN_CLASSES).map(([name, share]) => [name, share, percent(share)])),
    others > 0 && h("small", {}, `The ${SHOWN_CLASSES} likeliest of ${count(ranked.length)} classes.`),
  ];
}
