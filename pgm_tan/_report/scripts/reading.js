// What a reader types, turned into states by the rules of the model's schema. The `grammar` of
// numbers and missing values is the package's own, which comes with the page's data.

import { DAY, readDay } from "./dates.js";

const ENDLESS = /^([-+]?)inf(?:inity)?$/i;

/**
 * Read a text typed into a card. `states` is a Map from nodes to states, in which a node that stays
 * unobserved has undefined, and `as` says what was read. `isUnread` marks a text that means nothing.
 */
export function readTyped(card, typed, grammar) {
  const text = typed.normalize("NFC").replaceAll("\xa0", " ").trim();
  const one = (state, as) => ({ states: new Map([[card.node, state]]), as });
  const blanks = (card.parts ?? [card]).map(({ node, missing }) => [node, missing ?? undefined]);
  const blank = { states: new Map(blanks), as: card.missing === null ? "not asked" : "missing" };
  const words = card.numeric || card.parts ? grammar.missingWords : grammar.missingMarks;
  const number = card.numeric ? readNumber(text, grammar) : NaN;
  const marked = card.marks.some((mark) => mark === text || Number(mark || NaN) === number);
  const state = card.cuts && !Number.isNaN(number) ? null : findState(card, text, number, grammar);
  const isBlank = state === null ? words.includes(text.toLowerCase()) : state === card.missing;
  if (marked || isBlank) return blank;
  const unread = card.parts ? blank : one(card.unseenState ?? undefined);
  const kind = card.unseenState === card.missing ? "missing" : "a new value";
  const as = card.unseenState === null ? "ignored" : `taken as ${kind}`;
  if (card.parts) return readDate(card, text, grammar) ?? { ...unread, as, isUnread: true };
  const special = card.special.indexOf(number);
  const binned = () => (special < 0 ? binOf(card.cuts, number) : card.cuts.length + 1 + special);
  const found = state ?? (card.cuts && !Number.isNaN(number) ? binned() : null);
  if (found === null || card.unseen.includes(found)) return { ...unread, as, isUnread: true };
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

function readDate({ parts, calendar }, text, grammar) {
  const day = readDay(text, calendar, grammar.dates);
  if (Number.isNaN(day)) return null;
  const date = new Date(Math.round(day * DAY));
  const weekday = (date.getUTCDay() + 6) % 7;
  const turns = { month: date.getUTCMonth(), weekday, hour: date.getUTCHours() };
  const stateOf = ({ kind, cuts, states }) =>
    kind === "time" ? binOf(cuts, day) : (states[turns[kind]] ?? undefined);
  const timed = day % 1 || parts.some(({ kind }) => kind === "hour");
  const as = date.toISOString().slice(0, timed ? 16 : 10);
  return {
    states: new Map(parts.map((part) => [part.node, stateOf(part)])),
    as: as.replace("T", " "),
  };
}
