// A typed date as days since 1970 on the wall clock. The patterns are the package's own.

export const DAY = 86400000;
const MINUTE = 60000;

/** Read a text by a column's `calendar`, or give NaN. UTC stands in for the wall clock. */
export function readDay(text, calendar, grammar) {
  const fits = (pattern) => new RegExp(`^(?:${pattern})$`).exec(text.toLowerCase());
  const found = grammar.forms.map(fits).find(Boolean)?.groups;
  if (!found) return fits(grammar.serial) ? serialDay(text, calendar, grammar) : NaN;
  const [dayFirst, monthFirst] = [true, false].map((way) => moment(found, way, calendar, grammar));
  // A date that only one order can read is read so. For any other, the column's order decides.
  const readable = [dayFirst, monthFirst].filter((time) => !Number.isNaN(time));
  const clock =
    new Set(readable).size === 1 ? readable[0] : { dmy: dayFirst, mdy: monthFirst }[calendar.order];
  const offset = new RegExp(grammar.offset, "i").exec(text)?.groups.offset;
  if (Number.isNaN(clock ?? NaN)) return NaN;
  if (calendar.zone === null || !offset) return clock / DAY;
  const instant = clock - minutesOf(offset) * MINUTE;
  return (instant + minutesAhead(calendar.zone, instant) * MINUTE) / DAY;
}

function moment(found, isDayFirst, { firstYear }, { months }) {
  const number = (name, otherwise) => Number(found[name] ?? otherwise);
  const [first, next] = isDayFirst ? ["first", "next"] : ["next", "first"];
  const day = number(first, found.day ?? 1);
  const month = number(next, found.month ?? months[found.name]) - 1;
  const written = number("year");
  const year = written < 100 ? firstYear + ((((written - firstYear) % 100) + 100) % 100) : written;
  const hour = found.half ? (number("hour") % 12) + 12 * (found.half === "pm") : number("hour", 0);
  const [minute, second] = [number("minute", 0), number("second", 0)];
  const date = new Date(Date.UTC(year, month, day));
  const exists = date.getUTCMonth() === month && date.getUTCDate() === day;
  if (!exists || hour >= 24 || minute >= 60 || second >= 61) return NaN;
  return date.getTime() + Math.round(((hour * 60 + minute) * 60 + second) * 1000);
}

function serialDay(text, { serialYears: [first, last] }, { serialOf1970, lastYear }) {
  const serial = Number(text.replace(",", "."));
  const year = 1900 + serial / 365.25;
  if (serial <= lastYear || year < first || year >= last) return NaN;
  return Math.round((serial - serialOf1970) * 86400) / 86400;
}

/** Read the offset at the end of a text such as +05:30 or GMT-04:00. Without one, it is 0. */
function minutesOf(text) {
  const [, sign, hours, minutes] = /([-+])(\d\d):?(\d\d)?/.exec(text) ?? [];
  return sign ? Number(`${sign}1`) * (60 * hours + Number(minutes ?? 0)) : 0;
}

/** A zone is a fixed number of minutes, or a name. */
function minutesAhead(zone, instant) {
  if (typeof zone === "number") return zone;
  const format = new Intl.DateTimeFormat("en", { timeZone: zone, timeZoneName: "longOffset" });
  return minutesOf(format.formatToParts(instant).find(({ type }) => type === "timeZoneName").value);
}
