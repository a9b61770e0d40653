// The first page: the accounts, the engine, and a card for each game under way.

import { addressOf } from "../common/address.js";
import { RefusedError, get, repeat } from "../common/api.js";
import { arrange, html, setText } from "../common/dom.js";
import { capital, joined, percent, square } from "../common/format.js";
import { Board } from "../components/board.js";
import { Pager } from "../components/pager.js";
import { Player } from "../components/player.js";
import { accountSummary, engineSummary, nodeSummary, showTiles } from "../components/tiles.js";

class Card {
  #board = null;
  #players = [new Player("B"), new Player("W")];
  #notice = html("p", { class: "notice" });
  #note = html("span");
  #rate = html("b", { title: "The bot's win rate" });
  #bar = html("i");
  #meter = html("div", { class: "meter" }, this.#bar);
  #details = html(
    "div",
    { hidden: true },
    this.#meter,
    this.#players.map(({ node }) => node),
  );

  constructor({ account, id }) {
    const note = html("p", { class: "note" }, this.#note, this.#rate);
    this.node = html(
      "a",
      { class: "card", href: addressOf("game", { account, id }) },
      this.#details,
      note,
      this.#notice,
    );
  }

  /** A game that the server has not described has no board, and keeps any that it had. */
  show(game, manyAccounts) {
    const known = game.win_rate != null;
    setText(this.#notice, game.notice ?? "");
    this.#notice.hidden = !game.notice;
    this.#details.classList.toggle("stale", !game.board);
    const progress =
      game.phase === "play" ? `move ${game.number}` : (game.phase ?? `against ${game.opponent}`);
    setText(this.#note, joined(manyAccounts && game.account, progress, game.speed, game.ranked && "ranked"));
    setText(this.#rate, known ? percent(game.win_rate) : "");
    this.#meter.classList.toggle("unknown", !known);
    this.#bar.style.width = percent(game.win_rate ?? 0);
    if (!game.board) return;
    if (this.#board?.size !== game.size) {
      this.#board?.node.remove();
      this.#board = new Board(game.size);
      this.#board.node.setAttribute("aria-label", `${square(game.size)} board`);
      this.#details.prepend(this.#board.node);
      this.#details.hidden = false;
    }
    this.#board.show(game);
    for (const player of this.#players) player.show(game);
  }
}

export function showRunning(main, query, signal) {
  const kind = query.get("kind") === "correspondence" ? "correspondence" : "live";
  const tiles = html("div", { class: "tiles" });
  const tab = (name) =>
    html(
      "a",
      { href: addressOf("", { kind: name }), "aria-current": name === kind && "true" },
      capital(name),
      " ",
      html("b"),
    );
  const tabs = { live: tab("live"), correspondence: tab("correspondence") };
  const pager = new Pager();
  const grid = html("div", { class: "cards" });
  const empty = html("p", { class: "empty", hidden: true });
  const speeds = html("nav", { class: "tabs", "aria-label": "Speed" }, Object.values(tabs));
  const bar = html("div", { class: "bar" }, speeds, pager.nodes[0]);
  main.replaceChildren(
    html("h1", { class: "unseen" }, "Running games"),
    tiles,
    bar,
    grid,
    empty,
    pager.nodes[1],
  );

  let cards = new Map();
  let status;
  async function refresh() {
    const asked = new URLSearchParams({ kind, page: query.get("page") ?? 1 });
    const answer = await get(`games?${asked}`).catch((error) => error);
    const failed = answer instanceof Error;
    grid.classList.toggle("stale", failed);
    setText(empty, failed ? answer.message : `No ${kind} game is under way.`);
    empty.hidden = failed ? !(answer instanceof RefusedError) : answer.games.length > 0;
    if (failed || signal.aborted) return;
    cards = new Map(
      answer.games.map((game) => {
        const key = JSON.stringify([game.account, game.id]);
        const card = cards.get(key) ?? new Card(game);
        card.show(game, status?.accounts.length > 1);
        return [key, card];
      }),
    );
    arrange(
      grid,
      [...cards.values()].map(({ node }) => node),
    );
    for (const name in tabs) setText(tabs[name].lastChild, String(answer.counts[name]));
    pager.show(answer);
  }
  repeat(refresh, () => (kind === "live" ? 1000 : 3000), signal);
  return {
    onStatus(latest) {
      const engine = latest.engine
        ? [engineSummary(latest, status), ...latest.engine.nodes.map(nodeSummary)]
        : [];
      showTiles(tiles, [...latest.accounts.map(accountSummary), ...engine]);
      status = latest;
    },
  };
}
