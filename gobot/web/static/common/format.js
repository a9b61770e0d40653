// How things are spelt for people. A point is its place in reading order, and null is a pass.

export const COLUMNS = "ABCDEFGHJKLMNOPQRST";
export const COLORS = { B: "Black", W: "White" };

export const other = (color) => (color === "B" ? "W" : "B");
export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);
export const sentence = (text) => capital(text).replace(/\.?$/, ".");
export const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
export const percent = (share) => `${Math.round(100 * share)}%`;
export const signed = (points) => `${points < 0 ? "−" : "+"}${Math.abs(points).toFixed(1)}`;
export const orDash = (value, format) => (value == null ? "–" : format(value));
export const joined = (...parts) => parts.filter(Boolean).join(" · ");
export const square = (size) => `${size}×${size}`;

export function vertex(point, size) {
  return point === null ? "pass" : `${COLUMNS[point % size]}${size - Math.floor(point / size)}`;
}

export function rulesName(rules) {
  return rules === "aga"
    ? "AGA"
    : rules
        .split("-")
        .map(capital)
        .join(rules === "new-zealand" ? " " : "-");
}

/** Roughly, in the two largest units. */
export function span(seconds) {
  const [days, hours, minutes] = [seconds / 86400, (seconds / 3600) % 24, (seconds / 60) % 60].map(
    Math.floor,
  );
  if (days) return `${days}d ${hours}h`;
  if (hours) return `${hours}h ${minutes}m`;
  return minutes ? `${minutes}m` : `${Math.floor(seconds)}s`;
}

const DATE = new Intl.DateTimeFormat(undefined, {
  month: "short",
  day: "numeric",
  hour: "2-digit",
  minute: "2-digit",
  hourCycle: "h23",
});
const OLD_DATE = new Intl.DateTimeFormat(undefined, { dateStyle: "medium" });

export function date(epochSeconds) {
  const moment = new Date(1000 * epochSeconds);
  return (moment.getFullYear() === new Date().getFullYear() ? DATE : OLD_DATE).format(moment);
}

/** From a result as SGF writes it. */
export function outcome(result) {
  const [winner, how] = result.split("+");
  if (!COLORS[winner]) return { 0: "A draw", Void: "Cancelled" }[result] ?? "No result";
  const manner =
    { R: " by resignation", T: " on time", F: " by forfeit", "": "" }[how] ??
    ` by ${count(Number(how), "point")}`;
  return `${COLORS[winner]} won${manner}`;
}
