import { key } from "../api.js";
import { h } from "../dom.js";
import { field, form, submitButton } from "../parts/controls.js";
import { errorNotice } from "../parts/layout.js";

export default function unlock(refusal, reload) {
  const input = h("input", {
    type: "password",
    required: true,
    autocomplete: "current-password",
    "data-focus": true,
  });
  const submit = () => {
    const typed = input.value.trim();
    if (!/^[!-~]+$/.test(typed)) throw new Error("A key has no spaces or special characters. Copy it again.");
    key.set(typed);
    return reload();
  };
  return h(
    "div",
    { class: "card unlock" },
    form(
      submit,
      [
        h("h1", { tabindex: -1 }, "This service needs a key"),
        field("API key", input, "The value of COLONNADE_API_KEY. It is kept until you close this tab."),
        key.get() && errorNotice(refusal.message),
      ],
      submitButton("Continue"),
    ),
  );
}
