// The games that have ended, newest first.

import { explain, get, repeat } from "../common/api.js";
import { arrange, field, html, options, redraw, setText } from "../common/dom.js";
import { newPager, setPager } from "../components/pager.js";
import { capital, count, date, joined, square } from "../common/format.js";

const RESULTS = { win: "won", loss: "lost", draw: "drawn", void: "void", unknown: "unknown" };
const REFRESH = 10_000; // milliseconds

function opponent(game) {
  const theirs = { black: "W", white: "B" }[game.color];
  const stone =
    theirs &&
    html("span", {
      class: `pebble ${theirs}`,
      role: "img",
      "aria-label": theirs === "B" ? "Black" : "White",
    });
  return html("a", { href: `#/game?record=${game.id}` }, stone, html("bdi", {}, game.opponent));
}

// Each is a heading, a class that says on which screens there is room for it, and the cell's content.
const COLUMNS = [
  ["Opponent", "opponent", opponent],
  [
    "Result",
    "result",
    (game) => [
      html("b", { class: game.result }, capital(RESULTS[game.result])),
      " ",
      html(
        "small",
        {},
        joined(game.score?.includes("+") && game.score, game.annulled && "annulled", game.practice && "practice"),
      ),
    ],
  ],
  [
    "Board",
    "roomy",
    (game) => game.size && joined(square(game.size), game.handicap > 0 && `H${game.handicap}`),
  ],
  [
    "Moves",
    "wide",
    (game) => [
      String(game.moves),
      game.degraded > 0 && html("small", { class: "warn" }, ` ${game.degraded} degraded`),
    ],
  ],
  ["Level", "wide", (game) => game.level],
  ["Account", "wide", (game) => game.account],
  ["Ended", "ended", (game) => html("small", {}, date(game.ended))],
  [
    "File",
    "",
    (game) =>
      html(
        "a",
        {
          href: `api/records/${game.id}/sgf`,
          download: true,
          "aria-label": `SGF of the game with ${game.opponent}`,
        },
        "SGF",
      ),
  ],
];

function inAll(tally, noun) {
  const total = Object.values(tally).reduce((sum, games) => sum + games, 0);
  const parts = Object.entries(RESULTS).map(
    ([result, label]) => tally[result] && `${tally[result].toLocaleString("en")} ${label}`,
  );
  return total && joined(count(total, noun), ...parts);
}

export function showPast(main, query, signal) {
  const account = html("select", { name: "account" });
  const results = Object.entries(RESULTS).map(([result, label]) => [result, capital(label)]);
  const filter = (event) => {
    event.preventDefault();
    query = new URLSearchParams([...new FormData(filters)].filter(([, value]) => value));
    history.replaceState(null, "", `#/past?${query}`); // with no new page, the control keeps the focus
    hurry();
  };
  const filters = html(
    "form",
    { class: "filters", change: filter, submit: filter },
    field(
      "Opponent",
      html("input", { type: "search", name: "opponent", value: query.get("opponent"), placeholder: "Name" }),
    ),
    field(
      "Result",
      html("select", { name: "result" }, options([["", "Any"], ...results], query.get("result"))),
    ),
    field("Account", account),
  );
  const summary = html("p", { class: "quiet", role: "status" });
  const pager = newPager();
  const body = html("tbody");
  const head = html(
    "tr",
    {},
    COLUMNS.map(([heading, kind]) => html("th", { scope: "col", class: kind }, heading)),
  );
  const list = html(
    "div",
    { class: "panel past", hidden: true },
    html("table", {}, html("thead", {}, head), body),
  );
  main.replaceChildren(
    html("h1", { class: "unseen" }, "Past games"),
    filters,
    html("div", { class: "bar" }, summary, pager),
    list,
  );

  let rows = new Map();
  const hurry = repeat(
    async () => {
      const answer = await get(`records?${query}`).catch((error) => setText(summary, explain(error)));
      if (!answer) return;
      const { games, tally, practice } = answer;
      const row = (game) =>
        html(
          "tr",
          {},
          COLUMNS.map(([, kind, cell]) => html("td", { class: kind }, cell(game))),
        );
      rows = new Map(games.map((game) => [game.id, rows.get(game.id) ?? row(game)]));
      arrange(body, [...rows.values()]);
      list.hidden = !games.length;
      const totals = [inAll(tally, "game"), inAll(practice, "practice game")].filter(Boolean);
      setText(summary, totals.join("; ") || "No games found.");
      setPager(pager, "past", query, answer);
    },
    () => REFRESH,
    signal,
  );
  return {
    onStatus({ accounts }) {
      const names = [...new Set([...accounts.map(({ name }) => name), query.get("account")])].filter(Boolean);
      redraw(account, names, () =>
        options([["", "Any"], ...names.map((name) => [name, name])], query.get("account")),
      );
    },
  };
}
