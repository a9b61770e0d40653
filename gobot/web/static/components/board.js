// A goban in SVG, one unit to a line. A position is a string of "B", "W" and "." in reading order.

import { redraw, svg } from "../common/dom.js";
import { COLUMNS } from "../common/format.js";

const RADIUS = 0.48;
const MIN_OWNERSHIP = 0.15; // Less than this is noise.

function starPoints(size) {
  const near = size >= 13 ? 3 : 2;
  const [far, middle] = [size - 1 - near, (size - 1) / 2];
  const lines = size >= 15 && size % 2 ? [near, middle, far] : size >= 8 ? [near, far] : [];
  const stars = lines.flatMap((x) => lines.map((y) => [x, y]));
  return size % 2 && size < 15 ? [...stars, [middle, middle]] : stars;
}

function grid(size) {
  const end = size - 1;
  const lines = Array.from({ length: size - 2 }, (_, n) => `M0 ${n + 1}H${end}M${n + 1} 0V${end}`);
  return [
    svg("path", { class: "lines", d: lines.join("") }),
    svg("rect", { class: "lines edge", width: end, height: end }),
    ...starPoints(size).map(([cx, cy]) => svg("circle", { class: "star", cx, cy, r: 0.06 + size / 400 })),
  ];
}

function labels(size, lettering) {
  const [before, after] = [-0.5 - 0.7 * lettering, size - 0.5 + 0.7 * lettering];
  const text = (x, y, words) => svg("text", { x, y: y + 0.36 * lettering }, words);
  const each = Array.from({ length: size }, (_, n) =>
    [before, after].flatMap((side) => [text(n, side, COLUMNS[n]), text(side, n, String(size - n))]),
  );
  return svg("g", { class: "labels", "font-size": lettering, "aria-hidden": "true" }, each.flat());
}

export class Board {
  #shown = "";
  #placed = new Map();
  #shadows = svg("g");
  #stones = svg("g");
  #marks = svg("g");

  /** A large board has coordinates and shadows, which a page of small ones could not afford. */
  constructor(size, { large = false } = {}) {
    const lettering = 0.1 + size / 60;
    const margin = large ? 0.5 + 1.5 * lettering : 0.6 + size / 90;
    const side = size - 1 + 2 * margin;
    this.size = size;
    this.node = svg(
      "svg",
      { class: "board", viewBox: `${-margin} ${-margin} ${side} ${side}`, role: "img" },
      grid(size),
      large && [labels(size, lettering), this.#shadows],
      this.#stones,
      this.#marks,
    );
  }

  /** The attributes that put a circle on a point. */
  centre(point) {
    return { cx: point % this.size, cy: Math.floor(point / this.size) };
  }

  /**
   * `ownership` has a letter for each point, from "a" for White's through "k" to "u" for Black's.
   * `best` is a point to recommend, and `line` the points of a variation, which are numbered.
   */
  show({ board, last = null, ownership = null, dead = [], best = null, line = [] }) {
    redraw(this.#marks, [board, last, ownership, dead, best, line], () => {
      [...board].forEach((color, point) => color !== (this.#shown[point] ?? ".") && this.#put(point, color));
      this.#shown = board;
      for (const [point, nodes] of this.#placed) {
        for (const node of nodes) node.classList.toggle("dead", dead.includes(point));
      }
      return [
        [...(ownership ?? "")].map((letter, point) => this.#owner(point, (parseInt(letter, 36) - 20) / 10)),
        last !== null && svg("circle", { class: `last on-${board[last]}`, ...this.centre(last), r: 0.24 }),
        best !== null && svg("circle", { class: "best", ...this.centre(best), r: 0.42 }),
        line.map(
          (point, step) => point !== null && step === line.lastIndexOf(point) && this.#number(point, step),
        ),
      ];
    });
  }

  #put(point, color) {
    for (const node of this.#placed.get(point) ?? []) node.remove();
    this.#placed.delete(point);
    if (color === ".") return;
    const { cx, cy } = this.centre(point);
    const nodes = [this.#stones.appendChild(svg("circle", { class: `stone ${color}`, cx, cy, r: RADIUS }))];
    if (this.#shadows.parentNode) {
      nodes.push(
        this.#shadows.appendChild(svg("circle", { class: "shadow", cx: cx + 0.05, cy: cy + 0.08, r: 0.56 })),
      );
    }
    this.#placed.set(point, nodes);
  }

  #number(point, step) {
    const { cx, cy } = this.centre(point);
    return svg("text", { class: `step on-${this.#shown[point]}`, x: cx, y: cy + 0.19 }, String(step + 1));
  }

  /** A square that is larger the surer the ownership is. A stone that its own side holds needs none. */
  #owner(point, held) {
    const color = held > 0 ? "B" : "W";
    if (Math.abs(held) < MIN_OWNERSHIP || this.#shown[point] === color) return null;
    const { cx, cy } = this.centre(point);
    const side = 0.1 + 0.3 * Math.abs(held);
    return svg("rect", {
      class: `owner ${color}`,
      x: cx - side / 2,
      y: cy - side / 2,
      width: side,
      height: side,
      rx: 0.04,
    });
  }
}
