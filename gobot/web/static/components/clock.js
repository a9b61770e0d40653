// Clocks, which tick here between the daemon's readings.

import { html, setText } from "../common/dom.js";
import { span } from "../common/format.js";

const LOW_TIME = 10; // seconds in all, below which a running clock turns red
const STALE = 4; // seconds without a new reading, after which ticking on would be a guess

const readings = new WeakMap();

function digits(seconds) {
  const whole = Math.max(0, Math.ceil(seconds));
  if (whole >= 3600) return span(whole);
  return `${Math.floor(whole / 60)}:${String(whole % 60).padStart(2, "0")}`;
}

const brief = (seconds) => (seconds < 100 ? `${Math.round(seconds)}s` : span(seconds).replace(/ 0.$/, ""));

/** The large figure and the small print, `elapsed` seconds after the reading. */
export function face(clock, elapsed) {
  const main = (clock.main ?? 0) - elapsed;
  const over = (clock.used ?? 0) + Math.max(0, -main);
  switch (clock.kind) {
    case "fischer":
    case "limitedfischer":
      return [digits(main), `+${brief(clock.increment)}`];
    case "simple":
      return [digits(clock.per_move - over), "a move"];
    case "byoyomi": {
      if (main > 0) return [digits(main), `+${clock.periods}×${brief(clock.period)}`];
      const spent = Math.min(clock.periods, Math.floor(over / clock.period) || 0);
      const left = clock.periods - spent;
      return [digits(left ? clock.period * (spent + 1) - over : 0), `${left} left`];
    }
    case "canadian":
      if (main > 0) return [digits(main), `+${brief(clock.period)}/${clock.stones}`];
      return [digits(clock.period - over), `for ${clock.stones - clock.played}`];
    case "unknown":
      return ["–:––", ""];
    case "past":
      return [digits(main), "in all"];
    default:
      return [digits(main), ""];
  }
}

function tick(node) {
  const { clock, at } = readings.get(node);
  const elapsed = clock.running ? Math.min(STALE, (performance.now() - at) / 1000) : 0;
  face(clock, elapsed).forEach((text, place) => setText(node.children[place], text));
  node.classList.toggle("low", clock.running && clock.left - elapsed < LOW_TIME);
}

export function newClock() {
  return html("span", { class: "clock", role: "timer", hidden: true }, html("b"), html("small"));
}

export function setClock(node, clock) {
  node.hidden = !clock;
  node.classList.toggle("running", Boolean(clock?.running));
  if (!clock) return;
  readings.set(node, { clock, at: performance.now() });
  tick(node);
}

setInterval(
  () => document.hidden || document.querySelectorAll(".clock.running:not(.stale *)").forEach(tick),
  200,
);
