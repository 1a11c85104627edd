// A scorecard's lines, lit as a case is entered.

import { byId, element } from "./dom.js";
import { makeField } from "./fields.js";
import { amount, percent } from "./format.js";

/** Give each column a field. Returns a function that shows the evidence and the typed texts. */
export function startScorecard({ base, blocks, scale, outcome }, specs, observe, grammar) {
  const inputs = specs.filter((spec) => spec.first);
  const fields = inputs.map((spec) => makeField(spec, observe, grammar, "case"));
  const labels = inputs.map((spec, i) => element("label", {}, spec.name, fields[i].elements));
  byId("case").append(...labels);
  const columns = [...byId("blocks").querySelectorAll("tbody")];
  const combinations = [...byId("combinations").querySelectorAll("tbody tr")];
  const missing = new Map(specs.map((spec) => [spec.node, spec.missing]));
  return (evidence, typed) => {
    for (const [i, spec] of inputs.entries()) {
      const pressed = spec.parts ? "" : spec.labels[evidence.get(spec.node)];
      fields[i].show(typed.get(spec.node) || pressed || "");
    }
    // As in a table, a value that is not entered is missing.
    const fits = ({ node, states }) => states.includes(evidence.get(node) ?? missing.get(node));
    let total = base;
    for (const [i, lines] of blocks.entries()) {
      const chosen = lines.findIndex(fits);
      total += lines[chosen].points;
      const rows = columns[i] ? [...columns[i].rows] : [combinations[i - columns.length]];
      for (const [place, row] of rows.entries()) {
        const applies = columns[i] ? place === chosen : chosen === lines.length - 1;
        row.classList.toggle("applies", applies && evidence.size > 0);
      }
    }
    const chance = 1 / (1 + scale.odds * 2 ** ((total - scale.score) / scale.points_to_double));
    const nEmpty = inputs.filter(({ node }) => !evidence.has(node)).length;
    const empty = nEmpty ? ` Empty fields count as missing: ${nEmpty} of ${inputs.length}.` : "";
    const remark = ` points: ${percent(chance)} for ${outcome}.${empty}`;
    byId("total").replaceChildren(element("strong", {}, amount(total)), remark);
  };
}
