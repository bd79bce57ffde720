// Forms, buttons and drop zones that show when they are busy and say why they failed.

import * as api from "../api.js";
import { fill, h, newId } from "../dom.js";
import { errorNotice } from "./layout.js";

let toastTimer;

export function toast(message) {
  const element = fill(document.querySelector("#toast"), h("p", {}, message));
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => fill(element), 6000);
}

export function field(label, control, hint) {
  control.id = newId();
  if (hint) control.setAttribute("aria-describedby", `${control.id}-hint`);
  return h(
    "div",
    { class: "field" },
    h("label", { for: control.id }, label),
    control,
    hint && h("small", { id: `${control.id}-hint` }, hint),
  );
}

/** Numbers are typed as text too: a number input would quietly read "0,5" as 5. */
export const textInput = (attributes) =>
  h("input", { autocomplete: "off", autocapitalize: "off", spellcheck: "false", ...attributes });

/** Each choice is [value, text]. */
export const select = (choices) =>
  h(
    "select",
    {},
    choices.map(([value, text]) => h("option", { value }, text)),
  );

export function form(submit, content, buttons) {
  const trouble = h("div");
  const onsubmit = (event) => {
    event.preventDefault();
    busy(element.querySelector("[type=submit]"), submit, (message) =>
      fill(trouble, message && errorNotice(message)),
    );
  };
  const element = h(
    "form",
    { class: "stack", onsubmit },
    content,
    trouble,
    h("div", { class: "actions" }, buttons),
  );
  return element;
}

export const submitButton = (text, tone = "primary") =>
  h("button", { type: "submit", class: `button ${tone}` }, text);

export function button(text, work, attributes) {
  const onclick = () => busy(element, work, (message) => message && toast(message));
  const element = h("button", { type: "button", class: "button", onclick, ...attributes }, text);
  return element;
}

/** Asks first, and then runs `work`. */
export function confirmed({ question, consequence, yes, no = "Keep it" }, work) {
  const agree = async () => {
    await work();
    dialog.close();
  };
  const opener = document.activeElement;
  const onclose = () => {
    dialog.remove();
    if (!opener.isConnected) document.querySelector("h1")?.focus({ preventScroll: true });
  };
  const dialog = h(
    "dialog",
    { "aria-label": question, onclose },
    form(
      agree,
      [h("h2", {}, question), h("p", { class: "muted" }, consequence)],
      [button(no, () => dialog.close()), submitButton(yes, "danger")],
    ),
  );
  document.body.append(dialog);
  dialog.showModal();
}

export function deleteButton({ what, consequence, route, after }, attributes) {
  const remove = async () => {
    await api.remove(route);
    toast(`Deleted ${what}.`);
    after();
  };
  const ask = () => confirmed({ question: `Delete ${what}?`, consequence, yes: "Delete" }, remove);
  return button("Delete", ask, attributes);
}

/** Takes one file, dropped on it or chosen in the browser's dialog. */
export function dropZone({ title, hint, accept }, onFile) {
  const trouble = h("div");
  const take = (file) => {
    fill(trouble);
    onFile(file);
  };
  const onchange = () => {
    if (input.files.length) take(input.files[0]);
    input.value = ""; // so that the same file can be chosen again
  };
  const ondrop = ({ dataTransfer: { files, items } }) => {
    zone.classList.remove("hovered");
    if ([...items].some((item) => item.webkitGetAsEntry()?.isDirectory)) {
      fill(trouble, errorNotice("That is a folder. Drop one file; a folder of pictures goes in as a zip."));
    } else if (files.length === 1) take(files[0]);
    else fill(trouble, errorNotice("Drop one file at a time."));
  };
  const input = h("input", { type: "file", class: "unseen", accept, onchange });
  const zone = h(
    "label",
    {
      class: "drop-zone",
      ondragover: () => zone.classList.add("hovered"),
      ondragleave: () => zone.classList.remove("hovered"),
      ondrop,
    },
    input,
    h("strong", {}, title, ", or ", h("span", {}, "choose a file")),
    h("small", {}, hint),
  );
  return h("div", { class: "stack" }, zone, trouble);
}

/** The control is not disabled meanwhile, since that would take the keyboard's focus from it. */
async function busy(control, work, report) {
  if (control.ariaBusy) return;
  control.ariaBusy = "true";
  report(null);
  try {
    await work();
  } catch (error) {
    report(error.message);
  } finally {
    control.ariaBusy = null;
  }
}
