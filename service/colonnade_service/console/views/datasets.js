import * as api from "../api.js";
import { h } from "../dom.js";
import * as format from "../format.js";
import { dropZone, field, select, textInput, toast } from "../parts/controls.js";
import { empty, errorNotice, heading, link, status } from "../parts/layout.js";
import { listing } from "../parts/listing.js";

const COLUMNS = [
  ["Name", (dataset) => link(api.path`#/datasets/${dataset.id}`, dataset.name)],
  ["Status", (dataset) => status(dataset.status)],
  ["Kind", (dataset) => format.kind(dataset.kind), "minor"],
  ["Samples", (dataset) => format.count(dataset.samples), "number"],
  ["Classes", (dataset) => format.count(Object.keys(dataset.classes).length || null), "number minor"],
  ["Uploaded", (dataset) => format.moment(dataset.created_at), "number minor"],
];

export default async function datasets(context) {
  const none = empty(h("h2", {}, "No datasets yet"), "What you upload is listed here, ready to train on.");
  return [
    heading({ title: "Datasets", about: "Pictures and tables to learn from." }),
    uploader(context.signal),
    await listing(context, "datasets", COLUMNS, none),
  ];
}

function uploader(signal) {
  const options = {
    name: textInput({ placeholder: "the file's name" }),
    labelled: select([
      ["", "in the data"],
      ["false", "none"],
    ]),
    label: textInput({ placeholder: "automatic" }),
    image_size: textInput({ placeholder: "automatic", inputmode: "numeric" }),
  };
  const uploads = h("div", { class: "stack" });

  async function upload(file) {
    const chosen = Object.entries(options).map(([name, input]) => [name, input.value.trim()]);
    const query = new URLSearchParams(chosen.filter(([, value]) => value));
    const bar = h("progress", { value: 0 });
    const row = h("label", { class: "field" }, `Uploading ${file.name} (${format.bytes(file.size)})`, bar);
    uploads.querySelector(".error")?.remove();
    uploads.append(row);
    try {
      const dataset = await api.upload(`datasets?${query}`, file, (share) => (bar.value = share));
      if (signal.aborted) toast(`Uploaded ${file.name}.`);
      else location.hash = api.path`#/datasets/${dataset.id}`;
    } catch (error) {
      const message = `${file.name} was not uploaded. ${error.message}`;
      if (signal.aborted) toast(message);
      else row.replaceWith(errorNotice(message));
    }
  }

  const hint =
    "A zip or tar with a folder of pictures per class, an .npz, or a CSV, TSV, XLSX or Parquet table";
  return h(
    "div",
    { class: "card" },
    dropZone({ title: "Drop a dataset here", hint }, upload),
    uploads,
    h(
      "details",
      {},
      h("summary", {}, "Options for the next upload"),
      h(
        "div",
        { class: "fields" },
        field("Name", options.name),
        field("Labels", options.labelled, "Data without labels can train encoders."),
        field("Label column", options.label, "The column of a table that holds the classes."),
        field("Picture size", options.image_size, "Larger pictures are scaled down to this many pixels."),
      ),
    ),
  );
}
