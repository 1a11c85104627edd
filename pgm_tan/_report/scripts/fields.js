// A field to type a column's value into, which shows what it has read.

import { element } from "./dom.js";
import { readTyped } from "./reading.js";

/** Make a card's field. `place` tells apart two fields of the same card. */
export function makeField(card, observe, grammar, place) {
  const list = card.cuts || card.parts ? null : stateList(card, `${place}-${card.node}`);
  const input = element("input", {
    type: "text",
    autocomplete: "off",
    spellcheck: false,
    "aria-label": `Value of ${card.name}`,
    placeholder: card.parts ? "2024-03-31" : card.cuts ? "Type a number" : "Find a value",
    ...(list ? { list: list.id } : {}),
  });
  const remark = element("p", { class: "remark", role: "status" });
  const nodes = card.parts ? card.parts.map((part) => part.node) : [card.node];
  let last = "";
  const read = () => {
    last = input.value;
    const blank = !last.trim();
    const found = blank ? null : readTyped(card, last, grammar);
    input.setAttribute("aria-invalid", Boolean(found?.isUnread));
    remark.classList.toggle("problem", Boolean(found?.isUnread));
    if (found?.isUnread) remark.textContent = `${complaint(card, grammar)} It is ${found.as}.`;
    else remark.textContent = blank || found.as === last.trim() ? "" : `Read as ${found.as}`;
    return found?.states ?? new Map(nodes.map((node) => [node, undefined]));
  };
  input.addEventListener("input", () => observe(card, read(), input.value));
  const show = (text) => {
    if (text === last) return;
    input.value = text;
    read();
  };
  return { elements: [remark, input, list], show };
}

function complaint({ parts, cuts }, { example }) {
  if (parts) return "Not a date, such as 2024-03-31 or 2024-03-31 14:30.";
  return cuts ? `Not a number, such as ${example}.` : "No such value in training.";
}

function stateList({ labels, unseen }, name) {
  const seen = labels.filter((_, state) => !unseen.includes(state));
  const options = seen.map((value) => element("option", { value }));
  return element("datalist", { id: `states-${name}` }, options);
}
