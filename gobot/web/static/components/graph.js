// The bot's win rate and lead through a game.

import { html, redraw, setAttributes, svg } from "../common/dom.js";

const [WIDTH, HEIGHT] = [360, 132];
const [LEFT, RIGHT, TOP, BOTTOM] = [33, WIDTH - 30, 8, HEIGHT - 18];
const MIDDLE = (TOP + BOTTOM) / 2;
const SHORTEST = 20; // moves across, so that a young game does not look like a whole one

const height = (share) => BOTTOM - share * (BOTTOM - TOP);
const path = (points) =>
  points.map(([x, y], place) => `${place ? "L" : "M"}${x.toFixed(1)} ${y.toFixed(1)}`).join("");

export class Graph {
  #across = SHORTEST;
  #plot = svg("g");
  #cursor = svg("path", { class: "now" });
  #reading = svg("circle", { class: "reading" });

  /** `seek` is given the number of the move that is pointed at. */
  constructor(seek) {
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
        "aria-label": "The bot's win rate and lead, move by move",
        pointerdown: follow,
        pointermove: follow,
      },
      this.#plot,
      this.#cursor,
      this.#reading,
    );
    const key = (kind, label) => html("span", { class: `key ${kind}` }, label);
    this.degraded = key("degraded", "Degraded move");
    const caption = html(
      "figcaption",
      {},
      key("rate", "Win rate"),
      key("lead", "Lead in points"),
      this.degraded,
    );
    this.node = html("figure", { class: "graph" }, chart, caption);
  }

  show(thoughts, moves, now) {
    this.#across = Math.max(SHORTEST, moves);
    this.degraded.hidden = !thoughts.some((thought) => thought.degraded);
    redraw(this.#plot, [thoughts, moves], () => this.#draw(thoughts));
    this.#cursor.setAttribute("d", `M${this.#x(now)} ${TOP}V${BOTTOM}`);
    const latest = thoughts.findLast(({ number, win_rate }) => number <= now && win_rate !== null);
    setAttributes(
      this.#reading,
      latest ? { cx: this.#x(latest.number), cy: height(latest.win_rate), r: 3.5 } : { r: 0 },
    );
  }

  #x(number) {
    return LEFT + (Math.min(number, this.#across) / this.#across) * (RIGHT - LEFT);
  }

  #draw(thoughts) {
    const rated = thoughts.filter(({ win_rate }) => win_rate !== null);
    const scored = thoughts.filter(({ score }) => score !== null);
    const reach = 10 * Math.ceil(Math.max(1, ...scored.map(({ score }) => Math.abs(score))) / 10);
    const rates = rated.map(({ number, win_rate }) => [this.#x(number), height(win_rate)]);
    const leads = scored.map(({ number, score }) => [this.#x(number), height(0.5 + score / reach / 2)]);
    const step = [5, 10, 20, 50, 100].find((moves) => this.#across / moves <= 7) ?? 500;
    const text = (x, y, anchor, words) => svg("text", { x, y, "text-anchor": anchor }, String(words));
    return [
      [
        [1, `+${reach}`],
        [0.5, "0"],
        [0, `−${reach}`],
      ].flatMap(([share, lead]) => [
        svg("path", { class: "rule", d: `M${LEFT} ${height(share)}H${RIGHT}` }),
        text(LEFT - 5, height(share), "end", `${100 * share}%`),
        text(RIGHT + 5, height(share), "start", lead),
      ]),
      Array.from({ length: Math.floor(this.#across / step) + 1 }, (_, n) =>
        text(this.#x(n * step), HEIGHT - 6, "middle", n * step),
      ),
      rates.length > 0 && [
        svg("path", { class: "area", d: `${path(rates)}V${MIDDLE}H${rates[0][0]}Z` }),
        svg("path", { class: "lead", d: path(leads) }),
        svg("path", { class: "rate", d: path(rates) }),
      ],
      thoughts.map(
        ({ number, degraded }) =>
          degraded && svg("circle", { class: "degraded", cx: this.#x(number), cy: BOTTOM, r: 2.5 }),
      ),
    ];
  }
}
