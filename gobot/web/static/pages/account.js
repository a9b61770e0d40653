// How one account is doing: its rank and rating over time, whom it beats, and whom it has turned down.

import { addressOf, addressWith } from "../common/address.js";
import { explain, get, repeat } from "../common/api.js";
import { html, redraw, setText, table } from "../common/dom.js";
import { capital, date, joined, percent, sentence, square } from "../common/format.js";
import { accountSummary, engineSummary, showTiles } from "../components/tiles.js";
import { timePlot } from "../components/time_plot.js";

const REFRESH = 10_000; // milliseconds
const [WEAKEST, STRONGEST] = [0, 38]; // 30 kyu and 9 dan

/** Spell a rank that is counted in steps from 30 kyu. */
function rankName(steps) {
  const whole = Math.round(steps);
  return whole < 30 ? `${30 - whole}k` : `${whole - 29}d`;
}

const heading = (title, figure) =>
  html("div", { class: "heading" }, html("h2", {}, title), html("b", {}, figure));
const remark = (words) => html("p", { class: "quiet" }, words);

function performanceRank(level) {
  if (!level?.performance)
    return [
      heading("Performance rank"),
      remark("No game against a ranked opponent has been played out yet."),
    ];
  // An interval with no end is drawn to the end of the ranks.
  const points = level.history.map(([time, rank, low, high]) => [
    time,
    rank,
    low ?? Math.min(rank, WEAKEST),
    high ?? Math.max(rank, STRONGEST),
  ]);
  return [
    heading("Performance rank", level.performance),
    points.length > 0 && timePlot("The performance rank", points, rankName),
    remark(
      points.length
        ? "The rank that best explains its results, with the 95% interval."
        : "It takes both a win and a loss to plot a rank.",
    ),
  ];
}

function rating(points) {
  const format = (value) => String(Math.round(value));
  if (!points.length)
    return [heading("Rating"), remark("The server has given no rating in any recorded game.")];
  return [
    heading("Rating", format(points.at(-1)[1])),
    timePlot("The server's rating", points, format),
    remark("The server's own figure, as each game began."),
  ];
}

function byRank(level) {
  const row = ({ rank, wins, losses }) => {
    const bar = html("i");
    bar.style.width = percent(wins / (wins + losses) || 0);
    return [capital(rank), String(wins), String(losses), html("div", { class: "meter" }, bar)];
  };
  const title = "Results by opponent's rank";
  if (!level) return [heading(title), remark("No game has ended yet.")];
  const causes = Object.entries(level.loss_causes).map(([cause, games]) => `${cause} ${games}`);
  return [
    heading(
      title,
      joined(`${level.wins} won`, `${level.losses} lost`, level.draws && `${level.draws} drawn`),
    ),
    table(title, ["Rank", "Won", "Lost", "Share won"], level.by_rank.map(row)),
    causes.length > 0 && remark(`Losses by cause: ${causes.join(", ")}.`),
  ];
}

function challenges(recent) {
  const item = ({ time, who, rank, width, height, speed, ranked, refusal }) =>
    html(
      "li",
      {},
      html(
        "div",
        { class: "heading" },
        html(
          "span",
          {},
          html("bdi", {}, who),
          " ",
          html("small", {}, joined(rank, `${width}×${height}`, speed, ranked && "ranked")),
        ),
        html("small", {}, date(time)),
      ),
      html(
        "p",
        { class: refusal ? "warn" : "good" },
        refusal ? `Declined (${refusal.reason}). ${sentence(refusal.message)}` : "Accepted.",
      ),
    );
  return [
    heading("Recent challenges"),
    recent.length
      ? html("ol", { class: "challenges", tabindex: 0, "aria-label": "Recent challenges" }, recent.map(item))
      : remark("None since the daemon started."),
  ];
}

export function showAccount(main, query, signal) {
  const tabs = html("nav", { class: "tabs", "aria-label": "Account" });
  const games = html("a", { class: "link" }, "Its past games");
  const levels = html("nav", { class: "tabs bar", "aria-label": "Level and board" });
  const tiles = html("div", { class: "tiles" });
  const draw = { performance: performanceRank, ratings: rating, results: byRank, challenges };
  const panels = Object.keys(draw).map((name) => [name, html("section", { class: `panel ${name}` })]);
  const grid = html(
    "div",
    { class: "account", hidden: true },
    panels.map(([, node]) => node),
  );
  const empty = html("p", { class: "empty", hidden: true });
  const bar = html("div", { class: "bar" }, tabs, games);
  main.replaceChildren(html("h1", { class: "unseen" }, "Accounts"), bar, tiles, levels, grid, empty);

  let name = query.get("name");
  let status;
  let earlier;
  function showState() {
    if (!status) return;
    const own = status.accounts.filter((account) => account.name === name).map(accountSummary);
    const engine = own.length && status.engine ? [engineSummary(status, earlier)] : [];
    showTiles(tiles, [...own.map((summary) => ({ ...summary, href: null })), ...engine]);
  }

  async function refresh() {
    const answer = await get(`account?${new URLSearchParams({ name: name ?? "" })}`).catch((error) => error);
    grid.hidden = answer instanceof Error;
    empty.hidden = !grid.hidden;
    if (grid.hidden) return setText(empty, explain(answer));
    name = answer.name;
    redraw(tabs, answer.accounts, (all) =>
      all.map((one) =>
        html("a", { href: addressOf("account", { name: one }), "aria-current": one === name && "true" }, one),
      ),
    );
    games.href = addressOf("past", { account: name });
    // A rank belongs to one level on one board.
    const isWanted = ({ level, size }) => level === query.get("level") && String(size) === query.get("size");
    const chosen = answer.levels.find(isWanted) ?? answer.levels[0] ?? null;
    const choices = answer.levels.map((one) => [one.level, one.size, one === chosen]);
    redraw(levels, choices, () =>
      choices.map(([level, size, current]) =>
        html(
          "a",
          { href: addressWith({ name, level, size }), "aria-current": current && "true" },
          `${level} on ${square(size)}`,
        ),
      ),
    );
    const parts = { ...answer, performance: chosen, results: chosen };
    for (const [part, node] of panels) redraw(node, parts[part], draw[part]);
    showState();
  }
  repeat(refresh, () => REFRESH, signal);
  return {
    onStatus(latest) {
      [earlier, status] = [status, latest];
      showState();
    },
  };
}
