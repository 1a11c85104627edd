// The columns that would remove the most doubt about the class, and the way from one to the next.

import { byId, element } from "./dom.js";
import { percent } from "./format.js";
import { entropy, information, jointOf } from "./inference.js";

const QUESTIONS_SHOWN = 3;
const NEGLIGIBLE = 1e-9;

/** Given each column's nodes, return a function that lists the questions that an answer leaves. */
export function keepQuestions(network, columns, cards, { evidence, typed }, reveal) {
  let [ranked, classes, all] = [[], null, false];
  const ask = (node) => {
    const card = cards.get(node).element;
    reveal(node);
    card.scrollIntoView({ block: "nearest" });
    const control = card.querySelector("input") ?? card.querySelector("button:enabled");
    control.focus({ preventScroll: true });
  };
  const list = () => {
    const items = ranked.slice(0, all ? undefined : QUESTIONS_SHOWN).map(({ node, name, nats }) => {
      const share = element("span", { class: "value" }, percent(nats / entropy(classes), 0));
      const label = element("span", {}, name);
      const button = element("button", { type: "button", "data-nats": nats }, label, share);
      button.addEventListener("click", () => ask(node));
      return element("li", {}, button);
    });
    byId("questions").replaceChildren(...items);
    more.hidden = ranked.length <= QUESTIONS_SHOWN;
    more.textContent = all ? "Fewer" : `${ranked.length - QUESTIONS_SHOWN} more`;
  };
  const more = byId("more-questions");
  more.addEventListener("click", () => {
    all = !all;
    list();
  });
  byId("board").addEventListener("keydown", (event) => {
    const { key, target } = event;
    if (key !== "Enter" || !target.matches("input:not([aria-invalid=true]), button.row")) return;
    event.preventDefault();
    if (target.matches("button")) target.click();
    if (ranked.length && target.closest(".observed")) ask(ranked[0].node);
  });
  return (answer) => {
    classes = answer.classes;
    const worthOf = (own) => {
      const open = own.map(({ node }) => node).filter((node) => !evidence.has(node));
      // One answer gives all the parts of a date.
      const joint = open.length > 1 ? jointOf(network, evidence, open) : answer.joints.get(open[0]);
      return {
        node: own[0].node,
        name: own[0].name,
        nats: joint ? information(joint, classes) : 0,
      };
    };
    ranked = (classes ? columns : [])
      .filter(([{ node }]) => !typed.get(node)?.trim())
      .map(worthOf)
      .filter(({ nats }) => nats > NEGLIGIBLE)
      .sort((a, b) => b.nats - a.nats);
    for (const [node, card] of cards)
      card.element.classList.toggle("next", node === ranked[0]?.node);
    list();
  };
}
