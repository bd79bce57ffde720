// Arrays of numbers as pictures.

import { h } from "../dom.js";
import { count } from "../format.js";

const [PAPER, TEAL, AMBER] = [
  [236, 234, 227],
  [15, 118, 110],
  [232, 158, 60],
];

export const samplePicture = (sample) =>
  h("img", {
    class: "pixels",
    src: `data:image/png;base64,${sample.image}`,
    alt: sample.name,
    title: sample.name,
  });

/** `fields[unit][row][column][channel]` lies in ±1. */
export function receptiveFields(fields) {
  const colour = (channels) =>
    channels.length === 3
      ? channels.map((value) => 127.5 * (value + 1))
      : tint(channels.reduce((sum, value) => sum + value) / channels.length);
  return h(
    "div",
    { class: "receptive-fields", role: "img", "aria-label": `Receptive fields of ${fields.length} units` },
    fields.map((field) => paint(field, colour)),
  );
}

/** `shares[row][column]` lies in 0 to 1. */
export const heatMap = (shares, name) =>
  h("div", { class: "heat-map", role: "img", "aria-label": name }, paint(shares, tint));

/** A cell per unit, row by row. The active ones are lit by their strength. */
export function sparseCode({ size, indices, values }) {
  const across = Math.max(16, Math.ceil(Math.sqrt(2.5 * size)));
  const pitch = Math.max(2, Math.floor(1100 / across));
  const side = pitch - Math.floor(pitch / 5);
  const canvas = h("canvas", {
    class: "sparse-code",
    width: pitch * across,
    height: pitch * Math.ceil(size / across),
    role: "img",
    "aria-label": `${count(indices.length)} of ${count(size)} units are active`,
  });
  const pen = canvas.getContext("2d");
  const draw = (unit) => pen.fillRect((unit % across) * pitch, Math.floor(unit / across) * pitch, side, side);
  pen.fillStyle = "#88888822";
  for (let unit = 0; unit < size; unit++) draw(unit);
  const peak = values.reduce((most, value) => Math.max(most, Math.abs(value)), 0);
  indices.forEach((unit, i) => {
    pen.fillStyle = `rgb(13 148 136 / ${0.55 + (0.45 * Math.abs(values[i])) / peak})`;
    draw(unit);
  });
  return canvas;
}

const tint = (value) =>
  (value < 0 ? AMBER : TEAL).map((full, i) => PAPER[i] + Math.abs(value) * (full - PAPER[i]));

function paint(rows, colour) {
  const image = new ImageData(rows[0].length, rows.length);
  rows.forEach((row, y) =>
    row.forEach((cell, x) => image.data.set([...colour(cell), 255], 4 * (y * row.length + x))),
  );
  const canvas = h("canvas", { class: "pixels", width: image.width, height: image.height });
  canvas.getContext("2d").putImageData(image, 0, 0);
  return canvas;
}
