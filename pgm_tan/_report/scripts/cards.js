// One node on the page: its name, its bars and a field to type into.

import { histogram, MOST_ROWS, stateRows } from "./bars.js";
import { element, write } from "./dom.js";
import { readTyped } from "./reading.js";

/**
 * Make a card. It calls `observe(card, states, text)` with a Map from nodes to states, in which
 * undefined withdraws an observation.
 */
export function makeCard(card, observe, grammar) {
  let chosen;
  const choose = (state) => {
    observe(card, new Map([[card.node, state === chosen ? undefined : state]]), "");
  };
  const nBins = card.cuts && card.cuts.length >= MOST_ROWS - 1 ? card.cuts.length + 1 : 0;
  const states = [...card.labels.keys()].slice(nBins);
  const bars = [...(nBins ? [histogram(card, choose)] : []), stateRows(card, states, choose)];
  const idle = card.labels.length === 1 && !card.parts;
  const typed = !idle && (nBins || card.edges || card.parts || states.length > MOST_ROWS);
  const field = typed ? makeField(card, observe, grammar) : null;
  const note = element("p", { class: "note" });
  const made = element(
    "div",
    { class: "card", role: "group", "aria-label": card.name, "data-node": card.node },
    element("h3", { title: card.name }, card.name),
    idle ? null : bars.map((each) => each.element),
    note,
    field?.elements ?? null,
  );
  const show = (view, text) => {
    chosen = view.chosen;
    for (const each of bars) each.show(view);
    made.classList.toggle("observed", chosen !== undefined);
    write(note, idle ? "One state, so no effect." : (view.note ?? ""));
    field?.show(text);
  };
  const height = Math.min(states.length, MOST_ROWS) + (nBins ? 3 : 0) + (field ? 1 : 0); // in rows
  return { element: made, show, height };
}

function makeField(card, observe, grammar) {
  const input = element("input", { "aria-label": `Value of ${card.name}`, ...fieldKind(card) });
  const problem = element("p", { class: "problem", role: "status" });
  const list = card.cuts || card.parts ? null : stateList(card);
  const nodes = card.parts ? card.parts.map((part) => part.node) : [card.node];
  let last = "";
  const read = () => {
    const blank = !input.value.trim();
    const states = blank ? null : readTyped(card, input.value, grammar);
    last = input.value;
    input.setAttribute("aria-invalid", !blank && !states);
    problem.textContent = blank || states ? "" : complaint(card);
    observe(card, states ?? new Map(nodes.map((node) => [node, undefined])), input.value);
  };
  input.addEventListener("input", read);
  const show = (text) => {
    if (text === last) return;
    [input.value, last, problem.textContent] = [text, text, ""];
    input.removeAttribute("aria-invalid");
  };
  return { elements: [problem, input, list], show };
}

function fieldKind({ parts, cuts, node }) {
  if (parts)
    return { type: parts.some((part) => part.kind === "hour") ? "datetime-local" : "date" };
  const text = { type: "text", autocomplete: "off", spellcheck: false };
  if (cuts) return { ...text, placeholder: "Type a number" };
  return { ...text, placeholder: "Find a value", list: `states-${node}` };
}

function complaint({ parts, cuts }) {
  if (parts) return "Not a date yet.";
  return cuts ? "Not a number, such as 1,234.5." : "No such value yet.";
}

function stateList({ node, labels, unseen }) {
  const seen = labels.filter((_, state) => !unseen.includes(state));
  return element(
    "datalist",
    { id: `states-${node}` },
    seen.map((value) => element("option", { value })),
  );
}
