// The network in short: how far each of the main columns alone can move the answer, either way.

import { byId, element } from "./dom.js";
import { chance, cutLabel } from "./format.js";

const COLUMNS = 5;
const RARE = 0.01;
const RANGES = 8; // into which more bins are pooled, since one narrow bin tells no story

/** Draw a line for each column, given each of its nodes' `spec` and `view` with nothing observed. */
export function showStory(columns) {
  const reach = ({ low, high }) => high.answer - low.answer;
  const widest = (nodes) =>
    nodes
      .map(extremes)
      .filter(Boolean)
      .sort((a, b) => reach(b) - reach(a))[0];
  const lines = columns.map(widest).filter(Boolean);
  const top = Math.max(...lines.map(({ high }) => high.answer));
  const [items, more] = [lines.map((line) => storyLine(line, top)), byId("more-story")];
  byId("story").replaceChildren(...items.slice(0, COLUMNS));
  more.hidden = items.length <= COLUMNS;
  more.firstElementChild.textContent = `${items.length - COLUMNS} more`;
  more.lastElementChild.replaceChildren(...items.slice(COLUMNS));
}

function extremes({ spec, view }) {
  if (!view.answers) return null;
  const ends = runs(spec, view.probabilities)
    .map((states) => pooled(spec, view, states))
    .filter(({ share }) => share >= RARE)
    .sort((a, b) => a.answer - b.answer);
  if (ends.length < 2) return null;
  const [low, high] = [ends[0], ends.at(-1)];
  return high.answer - low.answer > 1e-6 ? { name: spec.name, low, high, base: view.base } : null;
}

/** Group neighbouring bins into ranges of about equal probability. Other states stay alone. */
function runs(spec, probabilities) {
  const bins = spec.edges?.length >= RANGES ? spec.edges.length + 1 : 0;
  const found = new Map();
  let below = 0;
  for (const state of spec.labels.keys()) {
    const middle = below + probabilities[state] / 2;
    const key = state < bins ? Math.min(Math.floor(middle * RANGES), RANGES - 1) : RANGES + state;
    found.set(key, [...(found.get(key) ?? []), state]);
    below += probabilities[state];
  }
  return [...found.values()];
}

function pooled(spec, { probabilities, answers }, states) {
  const sum = (of) => states.reduce((all, s) => all + (probabilities[s] * of(s) || 0), 0);
  const share = sum(() => 1);
  const label = `${spec.part === "hour" ? "hour " : ""}${runLabel(spec, states)}`;
  return { label, share, answer: sum((state) => answers[state]) / share };
}

function runLabel(spec, states) {
  const [first, last] = [states[0], states.at(-1)];
  if (first === last) return spec.labels[first];
  const edge = (i) => (spec.dated ? spec.edges[i].slice(0, 10) : cutLabel(spec, i));
  if (first === 0) return `up to ${edge(Math.min(last, spec.edges.length - 1))}`;
  const from = edge(first - 1);
  if (last === spec.edges.length) return `${spec.dated ? "after" : "over"} ${from}`;
  return `${spec.whole ? Math.floor(spec.cuts[first - 1]) + 1 : from} to ${edge(last)}`;
}

function storyLine({ name, low, high, base }, top) {
  const end = (kind, { label, answer }) =>
    element("span", { class: kind }, element("strong", {}, chance(answer)), ` for ${label}`);
  const places = [low.answer, Math.max(low.answer, Math.min(base, high.answer)), high.answer];
  const [from, middle, to] = places.map((answer) => answer / top);
  const style = `--from: ${from}; --middle: ${middle}; --to: ${to}`;
  const range = element("span", { class: "range", style }, element("i"), element("i"));
  return element(
    "li",
    {},
    element("span", { class: "name" }, name),
    end("down", low),
    range,
    end("up", high),
  );
}
