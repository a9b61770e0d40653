// The panel of a past game's review: the points that each move lost, and what was better.

import { currentAddress, rewriteAddress } from "../common/address.js";
import { explain, get, post, repeat } from "../common/api.js";
import { button, facts, html, redraw, setText, table } from "../common/dom.js";
import { COLORS, count, orDash, other, percent, sentence, signed, vertex } from "../common/format.js";
import { positionAfter } from "../common/replay.js";
import { moveLink } from "./game_view.js";
import { LossGraph } from "./graph.js";

function verdict(move, size) {
  if (!move) return "Step to a move, or choose one below.";
  const played = `${COLORS[move.color]}'s ${vertex(move.point, size)}`;
  if (move.best === move.point) return `${played} was the best move.`;
  if (!move.mistake) return `${played} was about as good as ${vertex(move.best, size)}.`;
  return `${played} lost ${move.points_lost.toFixed(1)} points. Better: ${vertex(move.best, size)}.`;
}

function losses(game, { moves, costliest }, color) {
  const own = moves.filter((move) => move.color === color);
  const total = own.reduce((sum, move) => sum + move.points_lost, 0);
  const rows = costliest[color]
    .map((number) => moves[number - 1])
    .map((move) => [
      moveLink(move.number, `${move.number}. ${vertex(move.point, game.size)}`),
      vertex(move.best, game.size),
      move.points_lost.toFixed(1),
    ]);
  return html(
    "section",
    {},
    html("h3", {}, `${COLORS[color]} lost ${total.toFixed(1)} points in ${count(own.length, "move")}`),
    rows.length > 0 && table(`${COLORS[color]}'s costliest moves`, ["Move", "Better", "Points lost"], rows),
  );
}

/** Return the position after the best line has been played instead of `move`, and its caption. */
function variation(game, move) {
  const line = move.line.map((point, step) => [step % 2 ? other(move.color) : move.color, point]);
  const moves = [...game.moves.slice(0, move.number - 1), ...line];
  const position = positionAfter({ ...game, moves }, moves.length);
  const caption = `${move.best === move.point ? "The line from" : "Instead of"} move ${move.number}`;
  return { ...position, line: move.line, last: null, ownership: null, dead: [], caption };
}

export class ReviewPanel {
  #view;
  #signal;
  #path = null;
  #review = { state: "none" };
  #pollNow;
  #start = button("Review", () => this.#request(), "primary");
  #status = html("p", { role: "status" });
  #progress = html("progress", { "aria-label": "Progress of the review" });
  #figures = html("dl", { class: "figures" });
  #line = html("input", { type: "checkbox" });
  #ownership = html("input", { type: "checkbox", checked: true });
  #costliest = html("div");
  #results;
  #graph;

  constructor(view, signal) {
    [this.#view, this.#signal] = [view, signal];
    this.#graph = new LossGraph((number) => view.seek(number));
    const checks = [
      html("label", { class: "check" }, this.#line, "The better line"),
      html("label", { class: "check" }, this.#ownership, "Ownership"),
    ];
    this.#results = html(
      "div",
      {},
      this.#figures,
      html("div", { class: "checks" }, checks),
      this.#graph.node,
      this.#costliest,
    );
    this.node = html(
      "section",
      { class: "panel review", tabindex: -1, change: () => view.draw() },
      html("div", { class: "heading" }, html("h2", {}, "Review"), this.#start),
      this.#status,
      this.#progress,
      this.#results,
    );
  }

  show(game, number) {
    this.node.hidden = !game.record || !game.moves.length;
    if (this.node.hidden) return null;
    if (!this.#path) this.#follow(game.record);
    const { state, progress = 0, moves, ownership, cause } = this.#review;
    const move = moves?.find((one) => one.number === number);
    const words = {
      none: "Find the points that each move of both sides lost. Real games come first.",
      running: `Reviewing: ${percent(progress)}.`,
      failed: cause && sentence(cause),
    };
    setText(this.#status, words[state] ?? verdict(move, game.size));
    this.#start.hidden = state !== "none" && state !== "failed";
    this.#progress.hidden = state !== "running";
    this.#progress.value = progress;
    this.#results.hidden = !moves;
    if (!moves) return null;
    this.#graph.show(
      moves.map(({ number, color, points_lost }) => ({ number, color, points_lost })),
      game.moves.length,
      number,
    );
    const figures = [
      ["Points lost", orDash(move?.points_lost, (points) => points.toFixed(1))],
      ["Bot wins", orDash(move?.win_rate, percent)],
      ["Bot's lead", orDash(move?.score, signed)],
    ];
    redraw(this.#figures, figures, facts);
    redraw(this.#costliest, game.record, () => [..."BW"].map((color) => losses(game, this.#review, color)));
    if (move && this.#line.checked) return variation(game, move);
    return {
      ownership: this.#ownership.checked ? ownership[number] : null,
      best: move?.mistake ? move.best : null,
    };
  }

  #follow(record) {
    this.#path = `records/${record}/review`;
    const done = new AbortController();
    const poll = async () => {
      const latest = await get(this.#path).catch(() => null); // The header tells of a daemon that is away.
      if (!latest || (latest.state === "none" && this.#review.state === "failed")) return;
      if (latest.state === "done") done.abort();
      this.#review = latest;
      this.#view.draw();
    };
    const interval = () => (this.#review.state === "running" ? 500 : 3000);
    this.#pollNow = repeat(poll, interval, AbortSignal.any([this.#signal, done.signal]));
    if (!currentAddress().query.has("review")) return;
    rewriteAddress({ review: null });
    this.#request();
  }

  async #request() {
    this.node.focus({ preventScroll: true }); // The button is about to be hidden.
    this.#review = await post(this.#path).catch((error) => ({ state: "failed", cause: explain(error) }));
    this.#view.draw();
    this.#pollNow();
  }
}
