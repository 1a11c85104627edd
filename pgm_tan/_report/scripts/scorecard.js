// A scorecard's rules, lit as a case is entered.

import { byId, element } from "./dom.js";
import { makeField } from "./fields.js";
import { amount, percent } from "./format.js";

/** Give each column a field. Returns a function that shows the evidence and the typed texts. */
export function startScorecard({ base, rules, scale, label }, specs, observe, grammar) {
  const inputs = specs.filter((spec) => spec.first);
  const fields = inputs.map((spec) => makeField(spec, observe, grammar, "case"));
  const labels = inputs.map((spec, i) => element("label", {}, spec.title, fields[i].elements));
  byId("case").append(...labels);
  const lines = byId("rules").tBodies[0].rows;
  return (evidence, typed) => {
    for (const [i, spec] of inputs.entries()) {
      const pressed = spec.parts ? "" : spec.labels[evidence.get(spec.node)];
      fields[i].show(typed.get(spec.node) || pressed || "");
    }
    let [low, high] = [base, base];
    for (const [i, { tests, points }] of rules.entries()) {
      // For a column that is not entered yet, this is undefined.
      const passed = tests.map(([node, states]) => states[evidence.get(node)]);
      const [applies, fails] = [passed.every(Boolean), passed.includes(0)];
      lines[i].classList.toggle("applies", applies);
      lines[i].classList.toggle("fails", fails);
      if (applies || (!fails && points < 0)) low += points;
      if (applies || (!fails && points > 0)) high += points;
    }
    const chance = 1 / (1 + scale.odds * 2 ** ((low - scale.score) / scale.points_to_double));
    const total = low === high ? amount(low) : `${amount(low)} to ${amount(high)}`;
    const remark = low === high ? `${percent(chance)} ${label}` : "until the rest is entered";
    byId("total").replaceChildren(element("strong", {}, total), ` points, ${remark}`);
  };
}
