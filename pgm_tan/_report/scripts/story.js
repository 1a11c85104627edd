// The network in short: how far each of the main columns alone can move the answer, either way.

import { byId, element } from "./dom.js";
import { chance } from "./format.js";

const COLUMNS = 5;
const RARE = 0.01;

/** Draw a line for each card, given its `spec`, and its `view` with nothing observed. */
export function showStory(cards) {
  const lines = cards.map(extremes).filter(Boolean).slice(0, COLUMNS);
  const top = Math.max(...lines.map(({ high }) => high.answer));
  byId("story").replaceChildren(...lines.map((line) => storyLine(line, top)));
}

function extremes({ spec, view }) {
  const states = [...spec.labels.keys()].filter((state) => view.probabilities[state] >= RARE);
  if (!view.answers || states.length < 2) return null;
  const ends = states
    .map((state) => ({ label: spec.labels[state], answer: view.answers[state] }))
    .sort((a, b) => a.answer - b.answer);
  const [low, high] = [ends[0], ends.at(-1)];
  return high.answer - low.answer > 1e-6 ? { name: spec.name, low, high, base: view.base } : null;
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
