// What a reader types, turned into states by the rules of the model's schema. The `grammar` of
// numbers and gaps is the package's own, which comes with the page's data.

const DAY = 86400000;
const ENDLESS = /^([-+]?)inf(?:inity)?$/i;

/**
 * Read a text typed into a card. Returns a Map from nodes to states, in which a node that stays
 * unobserved has undefined; or null if the text means nothing.
 */
export function readTyped(card, typed, grammar) {
  const text = typed.normalize("NFC").replaceAll("\xa0", " ").trim();
  if (card.parts) return readDate(card, text);
  const found = card.cuts ? readAmount(card, text, grammar) : findState(card, text);
  return found === null ? null : new Map([[card.node, found]]);
}

function readAmount(card, text, grammar) {
  const number = readNumber(text, grammar);
  const marked = card.marks.some((mark) => mark === text || readNumber(mark, grammar) === number);
  if (marked || grammar.gapWords.includes(text.toLowerCase())) return card.gap ?? undefined;
  if (Number.isNaN(number)) return findState(card, text);
  const special = card.special.indexOf(number);
  if (special < 0) return binOf(card.cuts, number);
  const state = card.cuts.length + 1 + special;
  return card.unseen.includes(state) ? (card.gap ?? undefined) : state;
}

function readNumber(typed, { number, accountantsMinus, ornaments }) {
  // Full-width characters become plain, but 10² and 1½ must not become other numbers.
  if (/[\p{No}\p{Nl}]/u.test(typed)) return NaN;
  const plain = typed.normalize("NFKC").replaceAll("\u2212", "-");
  const [endless, owed] = [ENDLESS.exec(plain), matchWhole(accountantsMinus, plain)];
  if (endless) return Number(`${endless[1]}Infinity`);
  const text = owed ? `-${owed[1] ?? owed[2]}` : plain;
  if (!matchWhole(number, text)) return NaN;
  return Number([...text].filter((character) => !ornaments.includes(character)).join(""));
}

function matchWhole(pattern, text) {
  return new RegExp(`^(?:${pattern})$`).exec(text);
}

/** A value equal to a cut is in the lower bin. */
function binOf(cuts, number) {
  return cuts.filter((cut) => cut < number).length;
}

function findState(card, text) {
  const folded = (label) => label.normalize("NFKC").toLowerCase().trim().replace(/\s+/g, " ");
  for (const key of [(label) => label, folded]) {
    const fitting = [...card.labels.keys()].filter((s) => key(card.labels[s]) === key(text));
    if (fitting.length > 1) return null;
    if (fitting.length) return card.unseen.includes(fitting[0]) ? undefined : fitting[0];
  }
  return null;
}

/** Read the ISO text of a date field on the wall clock, which UTC stands in for. */
function readDate({ parts, marks }, text) {
  if (marks.includes(text)) return new Map(parts.map(({ node, gap }) => [node, gap ?? undefined]));
  const date = new Date(text.includes("T") ? `${text}Z` : `${text}T00:00Z`);
  if (Number.isNaN(date.getTime())) return null;
  const turns = {
    month: date.getUTCMonth(),
    weekday: (date.getUTCDay() + 6) % 7,
    hour: date.getUTCHours(),
  };
  const stateOf = ({ kind, cuts, states }) =>
    kind === "time" ? binOf(cuts, date.getTime() / DAY) : (states[turns[kind]] ?? undefined);
  return new Map(parts.map((part) => [part.node, stateOf(part)]));
}
