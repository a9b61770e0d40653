// The games that have ended, newest first.

import { addressOf } from "../common/address.js";
import { explain, get, repeat } from "../common/api.js";
import { arrange, field, html, options, redraw, setText, stoneIcon } from "../common/dom.js";
import { capital, count, date, joined, square } from "../common/format.js";
import { Pager } from "../components/pager.js";

const RESULTS = { win: "won", loss: "lost", draw: "drawn", void: "void", unknown: "unknown" };
const REFRESH = 10_000; // milliseconds

/** The link's area is stretched over its whole row by the style sheet. */
function opponent(game) {
  const theirs = { black: "W", white: "B" }[game.color];
  return html(
    "a",
    { href: addressOf("game", { record: game.id }) },
    theirs && stoneIcon(theirs),
    html("bdi", {}, game.opponent),
    html("small", {}, game.opponent_rank),
  );
}

function result(game) {
  const notes = [
    game.score?.includes("+") && game.score,
    game.annulled && "annulled",
    game.practice && "practice",
  ];
  const ranked = game.ranked && "ranked";
  return [
    html("b", { class: game.result }, capital(RESULTS[game.result])),
    " ",
    html("small", {}, joined(...notes, ranked)),
  ];
}

function file(game) {
  const label = `SGF of the game with ${game.opponent}`;
  return html("a", { href: `api/records/${game.id}/sgf`, download: true, "aria-label": label }, "SGF");
}

// Each is a heading, a class that says on which screens there is room for it, and the cell's content.
const COLUMNS = [
  ["Opponent", "opponent", opponent],
  ["Result", "result", result],
  [
    "Board",
    "medium",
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
  ["File", "file", file],
];

function row(game) {
  return html(
    "tr",
    {},
    COLUMNS.map(([, kind, cell]) => html("td", { class: kind }, cell(game))),
  );
}

function inAll(tally, noun) {
  const total = Object.values(tally).reduce((sum, games) => sum + games, 0);
  const parts = Object.entries(RESULTS).map(
    ([result, label]) => tally[result] && `${tally[result].toLocaleString("en")} ${label}`,
  );
  return total && joined(count(total, noun), ...parts);
}

export function showPast(main, query, signal) {
  const name = html("input", {
    type: "search",
    name: "opponent",
    value: query.get("opponent"),
    placeholder: "Any part",
  });
  const account = html("select", { name: "account" });
  const results = Object.entries(RESULTS).map(([result, label]) => [result, capital(label)]);
  let typing = false;
  const filter = (event) => {
    const values = Object.fromEntries(new FormData(filters));
    // A name is one entry in the history, however many keys it took. No new page is made, so the focus stays.
    history[typing && event.target === name ? "replaceState" : "pushState"](
      null,
      "",
      addressOf("past", values),
    );
    typing = event.target === name;
    query = new URLSearchParams(values);
    list.classList.add("stale");
    refreshNow();
  };
  const filters = html(
    "form",
    { class: "filters", input: filter, submit: (event) => event.preventDefault(), autocomplete: "off" },
    field("Opponent", name),
    field(
      "Result",
      html("select", { name: "result" }, options([["", "Any"], ...results], query.get("result"))),
    ),
    field("Account", account),
  );
  const showAccounts = (names) =>
    redraw(account, [...new Set([...names, query.get("account")])].filter(Boolean), (all) =>
      options([["", "Any"], ...all.map((one) => [one, one])], query.get("account")),
    );
  const summary = html("p", { class: "quiet", role: "status" });
  const pager = new Pager();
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
  const bar = html("div", { class: "bar" }, summary, pager.nodes[0]);
  main.replaceChildren(html("h1", { class: "unseen" }, "Past games"), filters, bar, list, pager.nodes[1]);
  showAccounts([]);

  let rows = new Map();
  async function refresh() {
    const asked = query;
    const answer = await get(`records?${asked}`).catch((error) => error);
    if (asked !== query || signal.aborted) return;
    const { games = [], tally = {}, practice = {}, accounts, page = 1, pages = 1 } = answer;
    // A row keeps its node, and so the focus, unless the game has changed, as by a late annulment.
    const keys = games.map((game) => JSON.stringify(game));
    rows = new Map(keys.map((key, place) => [key, rows.get(key) ?? row(games[place])]));
    arrange(body, [...rows.values()]);
    list.hidden = !games.length;
    list.classList.remove("stale");
    const totals = [inAll(tally, "game"), inAll(practice, "practice game")].filter(Boolean);
    setText(summary, answer instanceof Error ? explain(answer) : totals.join("; ") || "No games found.");
    pager.show({ page, pages });
    if (accounts) showAccounts(accounts);
  }
  const refreshNow = repeat(refresh, () => REFRESH, signal);
}
