// The live network: what the reader has observed, and everything that follows from it.

import { keepBoard } from "./board.js";
import { makeCard } from "./cards.js";
import { byId, element } from "./dom.js";
import { percent } from "./format.js";
import { entropy, infer, information, overClasses } from "./inference.js";
import { unpackNetwork } from "./tables.js";

const QUESTIONS_SHOWN = 3;
const NEGLIGIBLE = 1e-9;
const TANGLED = "Too tangled to work out exactly, until more is observed.";

/** Bring the network to life. Returns a function that puts a class in focus. */
export async function startNetwork(data, importances) {
  const network = await unpackNetwork(data);
  const specs = [...data.cards, data.target];
  const [evidence, typed] = [new Map(), new Map()];
  const before = infer(network, evidence);
  let [answer, focus] = [before, 0];

  const show = () => {
    for (const [i, { node, labels }] of specs.entries()) {
      const view = viewOf(node, labels.length, answer, evidence, focus, network.target);
      view.before = viewOf(
        node,
        labels.length,
        before,
        new Map(),
        focus,
        network.target,
      ).probabilities;
      cards[i].show(view, typed.get(node) ?? "");
    }
    showAnswer(answer, before.classes?.[focus], focus, evidence.size, data.target.labels);
    showEvidence(specs, evidence, typed, observe);
    showQuestions(data.cards, cards, answer);
  };
  const update = () => {
    answer = infer(network, evidence);
    show();
  };
  const observe = (card, states, text) => {
    for (const [node, state] of states) {
      if (state === undefined) evidence.delete(node);
      else evidence.set(node, state);
    }
    // What was typed for a column no longer describes it once any of its nodes is set otherwise.
    for (const other of specs) if (other.column === card.column) typed.delete(other.node);
    typed.set(card.node, text);
    update();
  };

  const cards = specs.map((spec) => makeCard(spec, observe, data.grammar));
  describeParents(data, specs, cards);
  byId("class-card").append(cards.at(-1).element);
  byId("clear").addEventListener("click", () => {
    evidence.clear();
    typed.clear();
    update();
  });
  const top = Math.max(...importances) || 1;
  const placed = data.cards.map(({ column }, node) => ({
    ...cards[node],
    pull: Math.sqrt(importances[column] / top),
  }));
  keepBoard(byId("board"), placed, data.links, data.drawn);
  return (chosen) => {
    focus = chosen;
    show();
  };
}

function viewOf(node, size, { possible, classes, joints }, evidence, focus, target) {
  const chosen = evidence.get(node);
  const only = (value, at) =>
    Array.from({ length: size }, (_, state) => (state === at ? value : 0));
  if (classes && node === target) {
    return { known: true, chosen, probabilities: classes, parts: only(classes[focus], focus) };
  }
  if (classes && chosen !== undefined) {
    return {
      known: true,
      chosen,
      probabilities: only(1, chosen),
      parts: only(classes[focus], chosen),
    };
  }
  const joint = joints?.get(node);
  if (joint) return { known: true, chosen, probabilities: overClasses(joint), parts: joint[focus] };
  const note = possible ? TANGLED : undefined;
  return { known: false, chosen, probabilities: only(0), parts: only(0), note };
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
  byId("clear").disabled = !nObserved;
}

function showEvidence(specs, evidence, typed, observe) {
  const chips = [...evidence].map(([node, state]) => {
    const card = specs.find((spec) => spec.node === node);
    const text = `${card.name} = ${typed.get(node) || card.labels[state]}`;
    const chip = element("button", { type: "button", "aria-label": `Remove ${text}` }, text);
    chip.addEventListener("click", () => {
      const nodes = card.parts && typed.get(node) ? card.parts.map((part) => part.node) : [node];
      observe(card, new Map(nodes.map((each) => [each, undefined])), "");
      byId("evidence").focus({ preventScroll: true });
    });
    return element("li", {}, chip);
  });
  byId("evidence").replaceChildren(...chips);
}

/** List the unobserved cards that would remove the most doubt about the class. */
function showQuestions(specs, cards, { classes, joints }) {
  const best = specs
    .filter(({ node }) => joints?.has(node))
    .map(({ node, name }) => ({ node, name, nats: information(joints.get(node), classes) }))
    .filter(({ nats }) => nats > NEGLIGIBLE)
    .sort((a, b) => b.nats - a.nats)
    .slice(0, QUESTIONS_SHOWN);
  for (const [node, card] of cards.entries()) {
    card.element.classList.toggle("next", node === best[0]?.node);
  }
  const items = best.map(({ node, name, nats }) => {
    const share = element("span", { class: "value" }, percent(nats / entropy(classes), 0));
    const label = element("span", {}, name);
    const button = element("button", { type: "button", "data-nats": nats }, label, share);
    button.addEventListener("click", () => {
      const card = cards[node].element;
      card.scrollIntoView({ block: "center" });
      (card.querySelector("input") ?? card.querySelector("button:enabled")).focus();
    });
    return element("li", {}, button);
  });
  byId("questions").replaceChildren(...items);
}

/** Say each card's parents in words, for print and for those who cannot see the arrows. */
function describeParents({ links, classLinks, augmented }, specs, cards) {
  const arcs = augmented ? links : [...classLinks, ...links];
  const names = new Map(specs.map(({ node, name }) => [node, name]));
  for (const [i, { node }] of specs.entries()) {
    const parents = arcs.filter((arc) => arc.child === node).map((arc) => names.get(arc.parent));
    const text = `Depends on ${parents.join(", ")}`;
    if (parents.length) cards[i].element.append(element("p", { class: "parents" }, text));
  }
}
