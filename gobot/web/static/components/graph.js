// Graphs with a game's moves along the bottom: the bot's estimates, and the points that each move lost.

import { html, redraw, svg } from "../common/dom.js";

const [WIDTH, HEIGHT] = [360, 132];
const [LEFT, RIGHT, TOP, BOTTOM] = [37, WIDTH - 37, 8, HEIGHT - 18];
const MIN_MOVES = 20; // across, so that a young game does not look like a whole one

const height = (share) => BOTTOM - share * (BOTTOM - TOP);
const text = (x, y, anchor, words) => svg("text", { x, y, "text-anchor": anchor }, String(words));
const roundedUp = (values, unit) => unit * Math.ceil(Math.max(1, ...values.map(Math.abs)) / unit);

/** Return an SVG path through the points. A single point is drawn as a dot. */
export const path = (points) =>
  points.map(([x, y], place) => `${place ? "L" : "M"}${x.toFixed(1)} ${y.toFixed(1)}`).join("") + "h0";

export const key = (kind, label) => html("span", { class: `key ${kind}` }, label);

/** Return the unbroken runs of the bot's moves that have a `field`. */
export function runsWith(field, moves) {
  const runs = [[]];
  for (const move of moves) {
    // A move of the bot's may also be missing altogether, as when a crash lost its record.
    if (move[field] === null || move.number - runs.at(-1).at(-1)?.number > 2) runs.push([]);
    if (move[field] !== null) runs.at(-1).push(move);
  }
  return runs.filter((run) => run.length);
}

class MoveGraph {
  #across = MIN_MOVES;
  #plot = svg("g");
  #cursor = svg("path", { class: "now" });

  /** `seek` is given the number of the move that is pointed at. */
  constructor(label, keys, seek) {
    const follow = (event) => {
      if (!event.buttons) return;
      const { x } = new DOMPoint(event.clientX, event.clientY).matrixTransform(
        chart.getScreenCTM().inverse(),
      );
      seek(Math.round(((x - LEFT) / (RIGHT - LEFT)) * this.#across));
    };
    const chart = svg(
      "svg",
      {
        viewBox: `0 0 ${WIDTH} ${HEIGHT}`,
        role: "img",
        "aria-label": label,
        pointerdown: follow,
        pointermove: follow,
      },
      this.#plot,
      this.#cursor,
    );
    this.node = html("figure", { class: "graph by-move" }, chart, html("figcaption", {}, keys));
  }

  /** `moves` are what the subclass's `draw` plots, and `length` is the game's. */
  show(moves, length, now) {
    this.#across = Math.max(MIN_MOVES, length);
    const step = [5, 10, 20, 50, 100].find((span) => this.#across / span <= 7) ?? 500;
    const axis = () =>
      Array.from({ length: Math.floor(this.#across / step) + 1 }, (_, n) =>
        text(this.x(n * step), HEIGHT - 6, "middle", n * step),
      );
    redraw(this.#plot, [moves, length], () => [axis(), ...this.draw(moves)]);
    this.#cursor.setAttribute("d", `M${this.x(now)} ${TOP}V${BOTTOM}`);
  }

  x(number) {
    return LEFT + (Math.min(number, this.#across) / this.#across) * (RIGHT - LEFT);
  }

  /** Return three level lines, with the labels of each side from the top down. */
  rules(left, right) {
    return [1, 0.5, 0].flatMap((share, place) => [
      svg("path", { class: "rule", d: `M${LEFT} ${height(share)}H${RIGHT}` }),
      text(LEFT - 5, height(share), "end", left[place]),
      text(RIGHT + 5, height(share), "start", right[place]),
    ]);
  }
}

export class EstimateGraph extends MoveGraph {
  #degradedKey;

  constructor(seek) {
    const keys = [key("rate", "Win rate"), key("lead", "Lead in points"), key("degraded", "Degraded move")];
    super("The bot's win rate and lead, move by move", keys, seek);
    this.#degradedKey = keys[2];
  }

  draw(moves) {
    const reach = roundedUp(
      moves.map(({ score }) => score),
      10,
    );
    const lines = (field, share) =>
      runsWith(field, moves).map((run) =>
        run.map((move) => [this.x(move.number), height(share(move[field]))]),
      );
    const rates = lines("win_rate", (rate) => rate);
    const degraded = moves.filter((move) => move.degraded);
    this.#degradedKey.hidden = !degraded.length;
    return [
      this.rules(["100%", "50%", "0%"], [`+${reach}`, 0, `−${reach}`]),
      rates.map((run) => svg("path", { class: "area", d: `${path(run)}V${height(0.5)}H${run[0][0]}Z` })),
      lines("score", (lead) => 0.5 + lead / reach / 2).map((run) =>
        svg("path", { class: "lead", d: path(run) }),
      ),
      rates.map((run) => svg("path", { class: "rate", d: path(run) })),
      degraded.map(({ number }) =>
        svg("circle", { class: "degraded", cx: this.x(number), cy: BOTTOM, r: 2.5 }),
      ),
    ];
  }
}

export class LossGraph extends MoveGraph {
  constructor(seek) {
    super("The points that each move lost", [key("lost", "Points lost")], seek);
  }

  draw(moves) {
    const reach = roundedUp(
      moves.map(({ points_lost }) => points_lost),
      5,
    );
    const width = Math.min(6, 1.4 * (this.x(1) - this.x(0)));
    const bar = ({ number, color, points_lost }) => {
      const end = height(0.5 + ((color === "B" ? 1 : -1) * points_lost) / reach / 2);
      return svg("path", {
        class: "lost",
        "stroke-width": width,
        d: `M${this.x(number)} ${height(0.5)}V${end}`,
      });
    };
    return [this.rules(["Black", "", "White"], [reach, 0, reach]), moves.map(bar)];
  }
}
