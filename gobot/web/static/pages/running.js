// The first page: the servers, the engine, and a wall of the games under way.

import { get, repeat } from "../common/api.js";
import { Board } from "../components/board.js";
import { arrange, html, redraw, setText } from "../common/dom.js";
import { newPager, setPager } from "../components/pager.js";
import { Player } from "../components/player.js";
import { capital, count, joined, percent, square } from "../common/format.js";

const MOODS = { connected: "good", ready: "good", stopped: "bad", down: "bad" };

class Card {
  #players = [new Player("B"), new Player("W")];
  #note = html("span");
  #rate = html("b", { title: "The bot's win rate" });
  #bar = html("i");
  #meter = html("div", { class: "meter" }, this.#bar);

  constructor(game) {
    this.board = new Board(game.size);
    this.node = html(
      "a",
      { class: "card", href: `#/game?${new URLSearchParams({ account: game.account, id: game.id })}` },
      this.board.node,
      this.#meter,
      this.#players.map(({ node }) => node),
      html("p", { class: "note" }, this.#note, this.#rate),
    );
  }

  show(game, manyAccounts) {
    const known = game.win_rate !== null;
    this.board.show(game);
    this.board.node.setAttribute("aria-label", `${square(game.size)} board`);
    for (const player of this.#players) player.show(game);
    setText(
      this.#note,
      joined(
        manyAccounts && game.account,
        game.phase === "play" ? `move ${game.number}` : game.phase,
        game.speed,
        game.ranked && "ranked",
      ),
    );
    setText(this.#rate, known ? percent(game.win_rate) : "");
    this.#meter.classList.toggle("unknown", !known);
    this.#bar.style.width = percent(game.win_rate ?? 0);
  }
}

function tile([title, state, ...lines]) {
  const heading = html(
    "div",
    {},
    html("h2", {}, title),
    html("span", { class: `state ${MOODS[state] ?? "warn"}` }, capital(state)),
  );
  return html(
    "section",
    { class: "panel tile" },
    heading,
    lines.filter(Boolean).map((line) => html("p", {}, line)),
  );
}

/** What the engine has done each second between two reports. */
function pace(status, earlier) {
  const seconds = status.uptime - earlier?.uptime;
  if (!earlier?.engine || !(seconds > 0)) return "\u00a0";
  const rate = (work) => Math.max(0, Math.round((status.engine[work] - earlier.engine[work]) / seconds));
  return `${count(rate("rollouts"), "rollout")} and ${count(rate("evaluations"), "evaluation")} a second`;
}

function tiles(status, earlier) {
  const { accounts, engine } = status;
  return [
    ...accounts.map((account) => [
      account.name,
      account.state,
      joined(
        account.server,
        account.username,
        account.rating !== null && `rated ${Number(account.rating.toFixed(1))}`,
      ),
      joined(`Level ${account.level}`, count(account.games, "game")),
    ]),
    engine && [
      "Engine",
      engine.state,
      joined(
        engine.device === "cpu" ? "CPU" : "GPU",
        engine.gave_up_gpu && "the GPU has failed",
        `${engine.searches} searching`,
        count(engine.restarts, "restart"),
      ),
      pace(status, earlier),
    ],
  ].filter(Boolean);
}

export function showRunning(main, query, signal) {
  const kind = query.get("kind") === "correspondence" ? "correspondence" : "live";
  const servers = html("div", { class: "tiles" });
  const tab = (name) =>
    html(
      "a",
      { href: `#/?kind=${name}`, "aria-current": name === kind && "true" },
      capital(name),
      " ",
      html("b"),
    );
  const tabs = { live: tab("live"), correspondence: tab("correspondence") };
  const pager = newPager();
  const wall = html("div", { class: "wall" });
  const empty = html("p", { class: "empty", hidden: true }, `No ${kind} game is under way.`);
  const bar = html(
    "div",
    { class: "bar" },
    html("nav", { class: "tabs", "aria-label": "Speed" }, Object.values(tabs)),
    pager,
  );
  main.replaceChildren(html("h1", { class: "unseen" }, "Running games"), servers, bar, wall, empty);

  let cards = new Map();
  let status;
  repeat(
    async () => {
      // The header says so when the daemon does not answer.
      const answer = await get(`games?${new URLSearchParams({ kind, page: query.get("page") ?? 1 })}`).catch(
        () => null,
      );
      if (!answer) return;
      const { games, counts } = answer;
      cards = new Map(
        games.map((game) => {
          const key = JSON.stringify([game.account, game.id, game.size]);
          const card = cards.get(key) ?? new Card(game);
          card.show(game, status?.accounts.length > 1);
          return [key, card];
        }),
      );
      arrange(
        wall,
        [...cards.values()].map(({ node }) => node),
      );
      empty.hidden = games.length > 0;
      for (const name in tabs) setText(tabs[name].lastChild, String(counts[name]));
      setPager(pager, "", query, answer);
    },
    () => (kind === "live" ? 1000 : 3000),
    signal,
  );
  return {
    onStatus(latest) {
      redraw(servers, tiles(latest, status), (all) => all.map(tile));
      status = latest;
    },
  };
}
