// The panel of what the bot thought as it played.

import { facts, html, redraw, setText } from "../common/dom.js";
import { orDash, percent, signed } from "../common/format.js";
import { EstimateGraph } from "./graph.js";

/** Return the bot's move that is on show, or that the move on show answered. */
export function ourMoveAt({ our_moves, moves, color }, number) {
  const wanted = moves[number - 1]?.[0] === color ? number : number - 1;
  return our_moves?.find((move) => move.number === wanted);
}

function remark(game, number, ours, anyEstimate) {
  if (!game.our_moves) return "Hidden until the game ends. Set web.live_analysis to show it.";
  if (!anyEstimate)
    return game.result ? "The bot gave no estimates in this game." : "The bot has given no estimate so far.";
  if (!ours)
    return game.moves.slice(0, number).some(([color]) => color === game.color)
      ? "No estimate: nothing was recorded of the bot's move."
      : "The bot has not moved yet.";
  const why = ours.degraded ?? "it was made without a search";
  if (ours.win_rate === null) return `No estimate at move ${ours.number}: ${why}.`;
  if (ours.degraded) return `Move ${ours.number} was degraded: ${why}.`;
  return `At its move ${ours.number}, which took ${ours.seconds.toFixed(1)} s.`;
}

export class EstimatesPanel {
  #remark = html("p", { class: "quiet" });
  #figures = html("dl", { class: "figures" });
  #ownership = html("input", { type: "checkbox", checked: true });
  #ownershipLabel = html("label", { class: "check" }, this.#ownership, "Ownership");
  #graph;

  constructor(view, { open }) {
    this.#graph = new EstimateGraph((number) => view.seek(number));
    this.node = html(
      "details",
      { class: "panel estimates", open, toggle: () => view.draw(), change: () => view.draw() },
      html("summary", {}, html("h2", {}, "What the bot thinks")),
      this.#figures,
      this.#remark,
      this.#graph.node,
      this.#ownershipLabel,
    );
  }

  show(game, number) {
    const moves = game.our_moves ?? [];
    const anyEstimate = moves.some(({ win_rate, degraded }) => win_rate !== null || degraded);
    const ours = ourMoveAt(game, number);
    setText(this.#remark, remark(game, number, ours, anyEstimate));
    this.#figures.hidden = this.#graph.node.hidden = !anyEstimate;
    this.#ownershipLabel.hidden = !moves.some((move) => move.ownership);
    this.#graph.show(
      moves.map(({ number, win_rate, score, degraded }) => ({ number, win_rate, score, degraded })),
      game.moves.length,
      number,
    );
    const figures = [
      ["Win rate", orDash(ours?.win_rate, percent)],
      ["Lead", orDash(ours?.score, signed)],
      ["Visits", orDash(ours?.visits || null, (visits) => visits.toLocaleString("en"))],
    ];
    redraw(this.#figures, figures, facts);
    return this.node.open && this.#ownership.checked && { ownership: ours?.ownership };
  }
}
