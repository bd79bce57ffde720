// One page of a list, kept up to date while it is shown.

import * as api from "../api.js";
import { fill, h, refill } from "../dom.js";
import { count } from "../format.js";
import { errorNotice, table } from "./layout.js";

const PAGE_SIZE = 25;

export async function listing({ signal, query }, resource, columns, whenEmpty) {
  const offset = Math.max(0, parseInt(query.get("offset")) || 0);
  const [list, trouble] = [h("div", { class: "card flush listing" }), h("div")];
  let shown;

  async function refresh() {
    if (shown && document.hidden) return;
    const page = await api.get(`${resource}?limit=${PAGE_SIZE}&offset=${offset}`, signal);
    fill(trouble);
    if (shown === (shown = JSON.stringify(page))) return;
    refill(list, page.total ? [table(columns, page.items), pager(resource, offset, page)] : whenEmpty);
  }

  await refresh();
  api.repeat(refresh, signal, (message) => fill(trouble, errorNotice(message)));
  return [trouble, list];
}

function pager(resource, offset, { items, total }) {
  if (items.length === total) return null;
  const to = (start, text) => h("a", { class: "button small", href: `#/${resource}?offset=${start}` }, text);
  const end = offset + items.length;
  return h(
    "nav",
    { class: "pager", "aria-label": "Pages" },
    h(
      "span",
      { class: "muted" },
      `${items.length ? `${count(offset + 1)}–${count(end)}` : 0} of ${count(total)}`,
    ),
    offset > 0 && to(Math.max(0, offset - PAGE_SIZE), "Previous"),
    end < total && to(end, "Next"),
  );
}
