// The panel that explains a past game, as `gobot games show` does.

import { html, redraw, table } from "../common/dom.js";
import { capital, count, orDash, percent, signed } from "../common/format.js";
import { moveLink } from "./game_view.js";
import { tally } from "./tally.js";

const seconds = (value) => orDash(value, (time) => `${time.toFixed(time < 10 ? 2 : 0)} s`);
const section = (title, ...content) => html("section", {}, html("h3", {}, title), ...content);

function resignation({ resignation: move }) {
  if (!move) return null;
  if (move.win_rate === null) return "The bot resigned with no estimate of its own, as it does when told to.";
  const lead = move.score === null ? "" : ` and a lead of ${signed(move.score)}`;
  return `The bot resigned at move ${move.number}, with a win rate of ${(100 * move.win_rate).toFixed(1)}%${lead}, after ${count(move.visits, "visit")}.`;
}

function drops({ drops }) {
  const row = (drop) => [
    moveLink(drop.number, `${drop.number}. ${drop.move}`),
    drop.reply ?? "–",
    moveLink(drop.noticed_at, `${percent(drop.win_rate_before)} to ${percent(drop.win_rate_after)}`),
    orDash(drop.points_lost, (points) => points.toFixed(1)),
  ];
  const headings = ["Move", "Reply", "Win rate", "Points lost"];
  return drops.length > 0 && section("Biggest drops", table("Biggest drops", headings, drops.map(row)));
}

function degraded({ our_moves }) {
  const rows = our_moves
    .filter((move) => move.degraded)
    .map((move) => [moveLink(move.number, `${move.number}. ${move.move}`), capital(move.degraded)]);
  return rows.length > 0 && section("Degraded moves", table("Degraded moves", ["Move", "Cause"], rows));
}

function time({ our_moves: moves }) {
  if (!moves.length) return null;
  const extreme = (label, field, sign) => {
    const [move] = moves.filter((one) => one[field] !== null).sort((a, b) => sign * (a[field] - b[field]));
    return move && [label, seconds(move[field]), moveLink(move.number, String(move.number))];
  };
  const rows = [
    ["Thinking in all", seconds(moves.reduce((sum, move) => sum + move.seconds, 0)), ""],
    extreme("Slowest move", "seconds", -1),
    extreme("Least time left", "time_left", 1),
    extreme("Worst lag", "lag", -1),
  ];
  const everyMove = moves.map((move) => [
    moveLink(move.number, `${move.number}. ${move.move}`),
    ...[move.budget, move.seconds, move.time_left, move.lag].map(seconds),
  ]);
  return section(
    "Time and lag",
    table("Time and lag", ["The bot's", "Time", "At move"], rows.filter(Boolean)),
    html(
      "details",
      {},
      html("summary", {}, "Each of its moves"),
      table("Each of the bot's moves", ["Move", "Budget", "Took", "Left", "Lag"], everyMove),
    ),
  );
}

export class ReportPanel {
  #view;
  #chosen = 0; // which count the board shows
  #body = html("div");
  node = html("section", { class: "panel report" }, html("h2", {}, "How it went"), this.#body);

  constructor(view) {
    this.#view = view;
  }

  show(game, number) {
    this.node.hidden = !game.record;
    if (!game.record) return null;
    const drawable = game.counts.filter(({ details }) => details);
    redraw(this.#body, game.record, () => [
      [resignation(game), ...game.findings].map((words) => words && html("p", {}, words)),
      game.counts.map((counted) => this.#count(counted, drawable)),
      drops(game),
      game.our_moves && [degraded(game), time(game)],
    ]);
    const { details } = drawable[this.#chosen] ?? {};
    return number === game.moves.length && details && { ownership: details.ownership, dead: details.dead };
  }

  #count(counted, drawable) {
    const { title, result, details } = counted;
    const place = drawable.indexOf(counted);
    const click = () => {
      this.#chosen = place;
      this.#view.seek(Infinity);
      this.#view.reveal();
    };
    const radio = html("input", { type: "radio", name: "count", checked: place === this.#chosen, click });
    return section(
      `${title}: ${result}`,
      details
        ? [
            tally(details),
            html(
              "label",
              { class: "check" },
              radio,
              `On the board, with ${count(details.dead.length, "dead stone")}`,
            ),
          ]
        : html("p", { class: "quiet" }, "Which stones it took for dead is not recorded."),
    );
  }
}
