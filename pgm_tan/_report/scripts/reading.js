// What a reader types, turned into states by the rules of the model's schema. The `grammar` of
// numbers and missing values is the package's own, which comes with the page's data.

const DAY = 86400000;
const ENDLESS = /^([-+]?)inf(?:inity)?$/i;
const MOMENT = /^(\d+)[-/.](\d+)[-/.](\d+)(?:[ T](\d\d?):(\d\d)(?::(\d\d))?)?$/;
const BLANK = "left blank";

/**
 * Read a text typed into a card, or give null if it means nothing. `states` is a Map from nodes to
 * states, in which a node that stays unobserved has undefined, and `as` says what was read.
 */
export function readTyped(card, typed, grammar) {
  const text = typed.normalize("NFC").replaceAll("\xa0", " ").trim();
  const one = (state, as) => ({ states: new Map([[card.node, state]]), as });
  const words = card.numeric || card.parts ? grammar.missingWords : grammar.missingMarks;
  const number = card.numeric ? readNumber(text, grammar) : NaN;
  const marked = card.marks.some((mark) => mark === text || Number(mark || NaN) === number);
  const state =
    card.parts || (card.cuts && !Number.isNaN(number))
      ? null
      : findState(card, text, number, grammar);
  if (marked || (state === null && words.includes(text.toLowerCase()))) {
    const blanks = (card.parts ?? [card]).map(({ node, missing }) => [node, missing ?? undefined]);
    return { states: new Map(blanks), as: card.missing === null ? "not asked" : BLANK };
  }
  if (card.parts) return readDate(card, text);
  if (state === null && (!card.cuts || Number.isNaN(number))) return null;
  const special = card.special.indexOf(number);
  const found = state ?? (special < 0 ? binOf(card.cuts, number) : card.cuts.length + 1 + special);
  if (card.unseen.includes(found)) return one(card.unseenState ?? undefined, "a new value");
  return one(found, state === null ? String(number) : card.labels[found]);
}

/** Read a number by the training file's decimal mark or, if it is none by that, by the other. */
export function readNumber(typed, { marks, accountantsMinus }) {
  // Full-width characters become plain, but 10² and 1½ must not become other numbers.
  if (/[\p{No}\p{Nl}]/u.test(typed)) return NaN;
  const plain = typed.normalize("NFKC").replaceAll("\u2212", "-").trim();
  const [endless, owed] = [ENDLESS.exec(plain), matchWhole(accountantsMinus, plain)];
  if (endless) return Number(`${endless[1]}Infinity`);
  const text = owed ? `-${owed[1] ?? owed[2]}` : plain;
  const fitting = marks.find(({ number }) => matchWhole(number, text));
  if (!fitting) return NaN;
  const bare = [...text].filter((character) => !fitting.ornaments.includes(character));
  return Number(bare.join("").replace(",", "."));
}

function matchWhole(pattern, text) {
  return new RegExp(`^(?:${pattern})$`).exec(text);
}

/** A value equal to a cut is in the lower bin. */
function binOf(cuts, number) {
  return cuts.filter((cut) => cut < number).length;
}

/** Find a state exactly, else in another letter case, else by the number or answer it spells. */
function findState({ labels }, text, number, { answers }) {
  const folded = (label) => label.normalize("NFKC").toLowerCase().trim().replace(/\s+/g, " ");
  const meaning = (label) => {
    if (Object.hasOwn(answers, folded(label))) return Number(answers[folded(label)]);
    return label === text && !Number.isNaN(number) ? number : Number(label || NaN);
  };
  for (const key of [(label) => label, folded, meaning]) {
    const fitting = [...labels.keys()].filter((state) => key(labels[state]) === key(text));
    if (fitting.length) return fitting.length > 1 ? null : fitting[0];
  }
  return null;
}

/** Read a date on the wall clock, which UTC stands in for. Without a time, it is at midnight. */
function readDate({ parts, dateOrder }, text) {
  const found = MOMENT.exec(text);
  if (!found) return null;
  const [a, b, c, ...clock] = found.slice(1).map((digits) => Number(digits ?? 0));
  const orders = { ymd: [a, b, c], dmy: [c, b, a], mdy: [c, a, b] };
  const [year, month, day] = orders[found[1].length === 4 ? "ymd" : dateOrder];
  const date = new Date(Date.UTC(year, month - 1, day, ...clock));
  if (year < 1000 || date.getUTCMonth() !== month - 1 || date.getUTCDate() !== day) return null;
  const turns = { month: month - 1, weekday: (date.getUTCDay() + 6) % 7, hour: date.getUTCHours() };
  const stateOf = ({ kind, cuts, states }) =>
    kind === "time" ? binOf(cuts, date.getTime() / DAY) : (states[turns[kind]] ?? undefined);
  const timed = found[4] || parts.some(({ kind }) => kind === "hour");
  const as = date.toISOString().slice(0, timed ? 16 : 10);
  return {
    states: new Map(parts.map((part) => [part.node, stateOf(part)])),
    as: as.replace("T", " "),
  };
}
