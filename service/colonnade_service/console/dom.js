// Every element is made here. Children that are not nodes become text, never markup.

export const h = (tag, ...rest) => build(document.createElement(tag), ...rest);
export const svg = (tag, ...rest) =>
  build(document.createElementNS("http://www.w3.org/2000/svg", tag), ...rest);

/** Replaces the children. Lists are flattened, and null, undefined and false are left out. */
export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(isPresent));
  return element;
}

/** Like `fill`, but the keyboard stays on the link or button that takes the focused one's place. */
export function refill(element, ...children) {
  const controls = () => [...element.querySelectorAll("a, button, [tabindex]")];
  const place = controls().indexOf(document.activeElement);
  fill(element, children);
  controls()[place]?.focus({ preventScroll: true });
}

let lastId = 0;
export const newId = () => `id-${++lastId}`;

function build(element, attributes = {}, ...children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (!isPresent(value)) continue;
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    // The content security policy refuses style attributes, but not the style object.
    else if (name.startsWith("--")) element.style.setProperty(name, value);
    else element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, children);
}

const isPresent = (value) => value !== null && value !== undefined && value !== false;
