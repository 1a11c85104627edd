// The live network: what the reader has observed, and everything that follows from it.

import { keepBoard } from "./board.js";
import { makeCard } from "./cards.js";
import { byId, element } from "./dom.js";
import { percent } from "./format.js";
import { infer, information, overClasses } from "./inference.js";
import { remember } from "./memory.js";
import { keepQuestions } from "./questions.js";
import { readTyped } from "./reading.js";
import { startScorecard } from "./scorecard.js";
import { showStory } from "./story.js";
import { unpackNetwork } from "./tables.js";

const TANGLED = "Too tangled to work out exactly, until more is observed.";
const LIKELY = 1e-4; // a less likely state does not stretch the scale of the answers

/** Bring the network to life. Returns a function that puts a class in focus. */
export async function startNetwork(data, importances, grammar) {
  const network = await unpackNetwork(data);
  const specs = [...data.cards, data.target];
  const kept = remember("evidence", () => [[...evidence], [...typed]]) ?? [];
  // Typed texts go by the first node of their column.
  const [evidence, typed] = [new Map(kept[0]), new Map(kept[1])];
  const before = infer(network, new Map());
  let [answer, focus] = [evidence.size ? infer(network, evidence) : before, 0];

  const nodesOf = ({ column }) => specs.filter((spec) => spec.column === column);
  const importanceOf = ({ column }) => importances[column];
  const firsts = data.cards.filter(({ first }) => first);
  const columns = firsts.toSorted((a, b) => importanceOf(b) - importanceOf(a)).map(nodesOf);
  const atFirst = (spec) => viewOf(spec, before, new Map(), focus, network.target);
  const show = () => {
    const views = new Map(
      specs.map((s) => [s, viewOf(s, answer, evidence, focus, network.target)]),
    );
    const range = rangeOf([...views.values()]);
    const whole = (spec) => ({ ...views.get(spec), range, before: atFirst(spec).probabilities });
    for (const [node, card] of cards) card.show(whole, typed.get(node) ?? "");
    for (const spec of specs) if (evidence.has(spec.node)) reveal(nodesOf(spec)[0].node);
    showAnswer(answer, before.classes?.[focus], focus, evidence.size, data.target.labels);
    showUnread(firsts, typed, grammar);
    showEvidence([...columns, [data.target]], evidence, typed, observe);
    showQuestions(answer);
    showScorecard?.(evidence, typed);
  };
  const update = () => {
    answer = infer(network, evidence);
    show();
  };
  const observe = (spec, states, text) => {
    // A date is missing as a whole, and any other press ends that.
    const isMissing = states.get(spec.node) === spec.missing;
    for (const { node, missing } of nodesOf(spec)) {
      if (evidence.get(node) === missing) evidence.delete(node);
      if (isMissing && missing !== null) evidence.set(node, missing);
    }
    for (const [node, state] of states) {
      if (state === undefined) evidence.delete(node);
      else evidence.set(node, state);
    }
    typed.set(nodesOf(spec)[0].node, text);
    update();
  };

  const tells = ({ node }) =>
    before.joints?.has(node) ? information(before.joints.get(node), before.classes) : 0;
  const cards = new Map();
  for (const own of [...columns, [data.target]]) {
    const leading = own.reduce((best, spec) => (tells(spec) > tells(best) ? spec : best));
    cards.set(own[0].node, makeCard(own, leading, importanceOf(own[0]), observe, grammar));
  }
  const reveal = keepBoard(
    cards,
    columns.map(([{ node }]) => node),
    data.links,
  );
  const showQuestions = keepQuestions(network, columns, cards, { evidence, typed }, reveal);
  const showScorecard =
    data.scorecard && startScorecard(data.scorecard, columns.flat(), observe, grammar);
  describePartners(data, specs, cards);
  byId("class-card").append(cards.get(network.target).element);
  byId("clear").addEventListener("click", () => {
    evidence.clear();
    typed.clear();
    update();
  });
  return (chosen) => {
    focus = chosen;
    const telling = columns.filter(([spec]) => importanceOf(spec) > 0);
    showStory(telling.map((own) => own.map((spec) => ({ spec, view: atFirst(spec) }))));
    show();
  };
}

/** See `bars.js` for what a view holds. */
function viewOf({ node, labels }, { possible, classes, joints }, evidence, focus, target) {
  const [chosen, base] = [evidence.get(node), classes?.[focus]];
  const only = (at) => labels.map((_, state) => Number(state === at));
  if (classes && node === target) return { known: true, chosen, probabilities: classes, focus };
  if (classes && chosen !== undefined) return { known: true, chosen, probabilities: only(chosen) };
  const joint = joints?.get(node);
  if (!joint) return { known: false, chosen, probabilities: only(), note: possible ? TANGLED : "" };
  const probabilities = overClasses(joint);
  const answers = probabilities.map((p, state) => (p > 0 ? joint[focus][state] / p : base));
  return { known: true, chosen, probabilities, answers, base };
}

/** Find the least and the greatest answer that any likely value leads to. */
function rangeOf(views) {
  let [low, high] = [1, 0];
  for (const { answers, probabilities } of views) {
    for (const [state, answer] of answers?.entries() ?? []) {
      if (probabilities[state] > LIKELY)
        [low, high] = [Math.min(low, answer), Math.max(high, answer)];
    }
  }
  return [low, high];
}

function showAnswer({ possible, classes }, before, focus, nObserved, labels) {
  byId("answer-chance").textContent = classes ? percent(classes[focus]) : "–";
  let remark = nObserved ? "" : "with nothing observed";
  if (nObserved && before !== undefined) remark = `from ${percent(before)} with nothing observed`;
  if (classes?.length > 2)
    remark += `; the likeliest is ${labels[classes.indexOf(Math.max(...classes))]}`;
  if (!possible) remark = "Impossible: the network rules these values out together. Remove one.";
  else if (!classes) remark = TANGLED;
  byId("answer-remark").textContent = remark;
}

/** Name the entries that mean nothing to the model, and what the answer makes of each. */
function showUnread(firsts, typed, grammar) {
  const remarks = firsts.flatMap((spec) => {
    const found = typed.get(spec.node)?.trim() && readTyped(spec, typed.get(spec.node), grammar);
    return found?.isUnread ? `The entry for ${spec.name} is ${found.as}.` : [];
  });
  byId("answer-unread").textContent = remarks.join(" ");
}

function showEvidence(columns, evidence, typed, observe) {
  const isEntered = (own) => own.some(({ node }) => evidence.has(node) || typed.get(node));
  const chips = columns.filter(isEntered).map((own) => {
    const observed = own.filter(({ node }) => evidence.has(node));
    const labels = new Set(observed.map(({ node, labels }) => labels[evidence.get(node)]));
    const text = `${own[0].name} = ${typed.get(own[0].node) || [...labels].join(", ")}`;
    const chip = element("button", { type: "button", "aria-label": `Remove ${text}` }, text);
    chip.addEventListener("click", () => {
      observe(own[0], new Map(own.map(({ node }) => [node, undefined])), "");
      byId("evidence").focus({ preventScroll: true });
    });
    return element("li", {}, chip);
  });
  byId("evidence").replaceChildren(...chips);
  byId("clear").disabled = !chips.length;
}

/** Say each card's arcs in words, for print and for those who cannot see the arrows. */
function describePartners({ links, classLinks, augmented }, specs, cards) {
  const names = new Map(specs.map(({ node, name }) => [node, name]));
  for (const [node, card] of cards) {
    const arcs = augmented
      ? links.filter(({ parent, child, odds }) => odds && (parent === node || child === node))
      : [...classLinks, ...links].filter(({ child }) => child === node);
    const others = arcs.map(({ parent, child }) => names.get(parent === node ? child : parent));
    const text = `${augmented ? "Acts with" : "Depends on"} ${others.join(", ")}`;
    if (others.length) card.element.append(element("p", { class: "parents" }, text));
  }
}
