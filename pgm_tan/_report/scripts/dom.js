// Making elements. A text among the children is always added as text, never as markup.

export function element(tag, attributes = {}, ...children) {
  return filled(document.createElement(tag), attributes, children);
}

export function shape(tag, attributes = {}, ...children) {
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** Put what is shown of one part of a date under a heading that opens and closes it. */
export function datePart(part, isOpen, children) {
  const summary = element("summary", {}, part === "time" ? "Over time" : `By ${part}`);
  const attributes = { class: "on-request", ...(isOpen ? { open: "" } : {}) };
  return element("details", attributes, summary, children);
}

export function byId(id) {
  return document.getElementById(id);
}

/** Set a text only if it is new, which spares laying it out again. */
export function write(target, text) {
  if (target.textContent !== text) target.textContent = text;
}

function filled(made, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  for (const child of children.flat()) if (child !== null) made.append(child);
  return made;
}
