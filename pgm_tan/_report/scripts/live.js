// The live network: what the reader has observed, and everything that follows from it.

import { keepBoard } from "./board.js";
import { makeCard } from "./cards.js";
import { byId, element } from "./dom.js";
import { percent } from "./format.js";
import { entropy, infer, information, overClasses } from "./inference.js";
import { remember } from "./memory.js";
import { startScorecard } from "./scorecard.js";
import { showStory } from "./story.js";
import { unpackNetwork } from "./tables.js";

const QUESTIONS_SHOWN = 3;
const MOST_PARTNERS = 5;
const NEGLIGIBLE = 1e-9;
const TANGLED = "Too tangled to work out exactly, until more is observed.";

/** Bring the network to life. Returns a function that puts a class in focus. */
export async function startNetwork(data, importances, grammar) {
  const network = await unpackNetwork(data);
  const specs = [...data.cards, data.target];
  const kept = remember("evidence", () => [[...evidence], [...typed]]) ?? [];
  const [evidence, typed] = [new Map(kept[0]), new Map(kept[1])];
  const before = infer(network, new Map());
  let [answer, focus] = [evidence.size ? infer(network, evidence) : before, 0];

  const atFirst = (spec) => viewOf(spec, before, new Map(), focus, network.target);
  const show = () => {
    for (const [i, spec] of specs.entries()) {
      const view = viewOf(spec, answer, evidence, focus, network.target);
      cards[i].show({ ...view, before: atFirst(spec).probabilities }, typed.get(spec.node) ?? "");
    }
    for (const node of evidence.keys()) reveal(node);
    showAnswer(answer, before.classes?.[focus], focus, evidence.size, data.target.labels);
    showEvidence(specs, evidence, typed, observe);
    showQuestions(data.cards, cards, answer, reveal);
    showScorecard?.(evidence, typed);
  };
  const update = () => {
    answer = infer(network, evidence);
    show();
  };
  const observe = (card, states, text) => {
    const column = specs.filter((other) => other.column === card.column);
    // A date is left blank as a whole, and any other press ends that.
    const blank = states.get(card.node) === card.missing;
    for (const { node, missing } of column) {
      if (evidence.get(node) === missing) evidence.delete(node);
      if (blank && missing !== null) evidence.set(node, missing);
      // What was typed for a column no longer describes it once any of its nodes is set otherwise.
      typed.delete(node);
    }
    for (const [node, state] of states) {
      if (state === undefined) evidence.delete(node);
      else evidence.set(node, state);
    }
    typed.set(card.node, text);
    update();
  };

  const importanceOf = ({ column }) => importances[column];
  const cards = specs.map((spec) => makeCard(spec, importanceOf(spec), observe, grammar));
  const ranked = data.cards.toSorted((a, b) => importanceOf(b) - importanceOf(a));
  const nodes = ranked.map(({ node }) => node);
  const reveal = keepBoard(cards, nodes, data.links);
  const showScorecard = data.scorecard && startScorecard(data.scorecard, ranked, observe, grammar);
  describePartners(data, specs, cards);
  byId("class-card").append(cards.at(-1).element);
  byId("clear").addEventListener("click", () => {
    evidence.clear();
    typed.clear();
    update();
  });
  return (chosen) => {
    focus = chosen;
    const telling = ranked.filter((spec) => importanceOf(spec) > 0);
    showStory(telling.map((spec) => ({ spec, view: atFirst(spec) })));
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
    const value = state === card.missing ? "left blank" : typed.get(node) || card.labels[state];
    const text = `${card.name} = ${value}`;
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
function showQuestions(specs, cards, { classes, joints }, reveal) {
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
      reveal(node);
      card.scrollIntoView({ block: "nearest" });
      const control = card.querySelector("input") ?? card.querySelector("button:enabled");
      control.focus({ preventScroll: true });
    });
    return element("li", {}, button);
  });
  byId("questions").replaceChildren(...items);
}

/** Say each card's arcs in words, for print and for those who cannot see the arrows. */
function describePartners({ links, classLinks, augmented }, specs, cards) {
  const names = new Map(specs.map(({ node, name }) => [node, name]));
  for (const [i, { node }] of specs.entries()) {
    const arcs = augmented
      ? links.filter(({ parent, child, odds }) => odds && (parent === node || child === node))
      : [...classLinks, ...links].filter(({ child }) => child === node);
    const others = arcs.map(({ parent, child }) => names.get(parent === node ? child : parent));
    const shown = augmented ? others.slice(0, MOST_PARTNERS) : others;
    const text = `${augmented ? "Acts with" : "Depends on"} ${shown.join(", ")}`;
    if (others.length) cards[i].element.append(element("p", { class: "parents" }, text));
  }
}
