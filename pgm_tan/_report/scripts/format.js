// Numbers for people to read.

const WHOLE = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const SHORT = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const AMOUNT = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });

/** Write a share, never as 0% or 100% unless it is so. */
export function percent(share, digits = 1) {
  const step = 10 ** -digits;
  const value = 100 * share;
  if (value > 0 && value < step / 2) return `<${step.toFixed(digits)}%`;
  if (value < 100 - 1e-12 && value >= 100 - step / 2) return `>${(100 - step).toFixed(digits)}%`;
  return `${value.toFixed(value === 0 || value >= 100 - 1e-12 ? 0 : digits)}%`;
}

/** Write a probability with as few digits as still tell small ones apart. */
export function chance(share) {
  return percent(share, Math.min(share, 1 - share) < 0.095 ? 1 : 0);
}

export function amount(number) {
  return withMinus((Math.abs(number) >= 100 ? WHOLE : AMOUNT).format(number));
}

/** Write a number in few characters, for an axis. */
export function brief(number) {
  return withMinus((Math.abs(number) >= 1e4 ? SHORT : AMOUNT).format(number));
}

/** Shorten a cut, unless its column's range is so narrow that all would then look alike. */
export function cutLabel({ cuts, whole }, i) {
  const cut = whole ? Math.floor(cuts[i]) : cuts[i];
  const narrow = cuts.at(-1) - cuts[0] < Math.abs(cut) / 10;
  return narrow ? withMinus(String(Number(cut.toPrecision(6)))) : brief(cut);
}

export function signed(number) {
  return withMinus(`${number >= 0.005 ? "+" : ""}${number.toFixed(2).replace(/^-(0\.00)$/, "$1")}`);
}

function withMinus(text) {
  return text.replace(/^-0$/, "0").replace("-", "\u2212");
}
