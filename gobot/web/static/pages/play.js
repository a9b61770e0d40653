// A person's game against the bot, on the practice server.

import { explain, get, post, repeat } from "../common/api.js";
import { field, html, options, redraw, setText } from "../common/dom.js";
import { Hand } from "../components/point_picker.js";
import { Table } from "../components/game_view.js";
import { COLORS, capital, count, other, outcome, rulesName, square, vertex } from "../common/format.js";

const LEVEL_NAMES = {
  random: "Random moves",
  crawler: "Crawler",
  policy: "Policy, without search",
  max: "Full strength",
};
const TALLY = ["stones", "territory", "prisoners", "komi", "compensation", "total"];

function levelName(level) {
  const [, steps, grade] = level.match(/^(\d+)([kd])$/) ?? [];
  return steps ? `${steps} ${grade === "k" ? "kyu" : "dan"}` : (LEVEL_NAMES[level] ?? level);
}

function termsForm({ sizes, levels, rules, handicaps, terms }, start, back) {
  const select = (name, choices) => html("select", { name }, options(choices, terms[name]));
  const submit = (event) => {
    event.preventDefault();
    const chosen = Object.fromEntries(new FormData(event.target));
    start({ ...chosen, size: Number(chosen.size), handicap: Number(chosen.handicap) });
  };
  return html(
    "form",
    { class: "panel new-game", submit },
    html("h1", {}, "Play the bot"),
    html("p", { class: "quiet" }, "An unranked game with no clock. Black takes the handicap."),
    field(
      "Board",
      select(
        "size",
        sizes.map((side) => [side, square(side)]),
      ),
    ),
    field("Your colour", select("color", Object.entries(COLORS))),
    field(
      "Handicap",
      select(
        "handicap",
        handicaps.map((stones) => [stones, stones ? count(stones, "stone") : "None"]),
      ),
    ),
    field(
      "Rules",
      select(
        "rules",
        rules.map((name) => [name, rulesName(name)]),
      ),
    ),
    field(
      "The bot's level",
      select(
        "level",
        levels.map((level) => [level, levelName(level)]),
      ),
    ),
    html(
      "div",
      { class: "actions" },
      html("button", { class: "primary" }, "Start"),
      back && html("button", { type: "button", click: back }, "Back"),
    ),
  );
}

function tally(counted) {
  const rows = TALLY.filter((item) => item === "total" || counted.B[item] || counted.W[item]);
  const row = (item) =>
    html(
      "tr",
      {},
      html("th", { scope: "row" }, item === "compensation" ? "For the handicap" : capital(item)),
      [..."BW"].map((color) => html("td", {}, String(counted[color][item]))),
    );
  const head = html(
    "tr",
    {},
    html("td"),
    Object.values(COLORS).map((name) => html("th", { scope: "col" }, name)),
  );
  return html("table", { class: "tally" }, html("thead", {}, head), html("tbody", {}, rows.map(row)));
}

function standing(game) {
  const person = other(game.color);
  const [mover, point] = game.moves.at(-1) ?? [];
  if (game.result)
    return outcome(game.result)
      .replace(`${COLORS[person]} won`, "You won")
      .replace(`${COLORS[game.color]} won`, "The bot won");
  if (game.phase === "counting")
    return game.count ? "Accept the count, or play on to settle it." : "Counting…";
  if (game.to_play !== person) return "The bot is thinking…";
  if (game.to_place) return `Place ${count(game.to_place, "handicap stone")}.`;
  if (mover !== game.color) return "Your move.";
  return `The bot ${point === null ? "passed" : `played ${vertex(point, game.size)}`}. Your move.`;
}

class Sitting {
  #game;
  #words = html("p", { role: "status" });
  #count = html("div");

  /** `act` sends one of the person's decisions. */
  constructor(game, act, complaint, again) {
    this.id = game.id;
    const send = (action, more) => act(action, { game: this.id, number: this.#game.moves.length, ...more });
    const button = (label, click, kind) => html("button", { type: "button", class: kind, click }, label);
    const voice = html("span", { class: "unseen", "aria-live": "polite" });
    this.buttons = {
      pass: button("Pass", () => this.#isOnMove && send("move", { move: "pass" })),
      accept: button("Accept", () => send("accept"), "primary"),
      resume: button("Play on", () => send("resume")),
      resign: button("Resign", () => question.showModal()),
      again: button("New game", again, "primary"),
      review: html(
        "a",
        { class: "button", href: `#/game?${new URLSearchParams({ account: game.account, id: game.id })}` },
        "Review",
      ),
    };
    const answer = (resigns) => () => {
      question.close();
      if (resigns) send("resign");
    };
    const answers = html(
      "div",
      { class: "actions" },
      button("Keep playing", answer(false)),
      button("Resign", answer(true), "primary"),
    );
    const question = html(
      "dialog",
      { class: "panel", "aria-label": "Resign" },
      html("p", {}, "Resign this game?"),
      answers,
    );
    const actions = html("div", { class: "actions" }, Object.values(this.buttons));
    const lead = html(
      "div",
      { class: "sitting" },
      this.#words,
      this.#count,
      actions,
      complaint,
      voice,
      question,
    );
    const drawn = ({ board }) =>
      hand.hold(this.#isOnMove && this.table.following ? this.#game.to_play : null, board);
    this.table = new Table(game.size, lead, { discreet: true, drawn });
    const hand = new Hand(
      this.table.board,
      (point) => send("move", { move: vertex(point, game.size) }),
      (words) => setText(voice, words),
    );
  }

  get #isOnMove() {
    return this.#game.to_play === other(this.#game.color);
  }

  get awaitsBot() {
    const { result, phase, count: counted } = this.#game;
    return !result && (phase === "counting" ? !counted : !this.#isOnMove);
  }

  show(game) {
    // The daemon's view of a game goes when the game ends.
    this.#game = { ...game, thoughts: game.thoughts ?? this.#game?.thoughts ?? [] };
    this.table.show(this.#game);
    setText(this.#words, standing(game));
    redraw(this.#count, game.count, (counted) => counted && tally(counted));
    const counted = game.phase === "counting" && game.count;
    const shown = {
      pass: game.phase === "play",
      accept: counted,
      resume: counted,
      resign: !game.result,
      again: game.result,
      review: game.result,
    };
    for (const [name, node] of Object.entries(this.buttons)) {
      if (!shown[name] && node === document.activeElement)
        this.table.board.node.focus({ preventScroll: true });
      node.hidden = !shown[name];
    }
    this.buttons.pass.ariaDisabled = String(!this.#isOnMove); // `disabled` would drop the keyboard's focus
  }
}

export function showPlay(main, _query, signal) {
  const complaint = html("p", { class: "complaint", role: "alert" });
  let sitting = null;
  let form = null;
  let seat = null;
  let busy = false;
  let acts = 0;

  function choose() {
    const back = () => {
      form = null;
      show(seat);
    };
    sitting = null;
    form = termsForm(seat.choices, (terms) => act("start", terms), seat.game && back);
    form.append(complaint);
    main.replaceChildren(form);
    if (seat.game) form.elements.size.focus();
  }

  function show(latest) {
    if (signal.aborted) return;
    seat = latest;
    const { game } = seat;
    if (!game) return form || choose();
    if (form && game.result) return;
    if (sitting?.id !== game.id) {
      form = null;
      sitting = new Sitting(game, act, complaint, choose);
      main.replaceChildren(html("h1", { class: "unseen" }, "Your game"), sitting.table.node);
      sitting.table.board.node.focus({ preventScroll: true });
    }
    sitting.show(game);
  }

  async function act(action, body) {
    if (busy) return;
    busy = true;
    main.ariaBusy = "true";
    setText(complaint, "");
    try {
      show(await post(`seat/${action}`, body));
    } catch (error) {
      setText(complaint, explain(error));
    } finally {
      busy = false;
      acts += 1;
      main.ariaBusy = null;
      hurry();
    }
  }

  main.replaceChildren();
  document.addEventListener("keydown", (event) => sitting?.table.onKey(event), { signal });
  const hurry = repeat(
    async () => {
      const before = acts;
      const latest = await get("seat").catch((error) => {
        if (!seat && !signal.aborted) main.replaceChildren(html("p", { class: "empty" }, explain(error)));
      });
      if (latest && !busy && acts === before) show(latest); // else it may be older than what is on show
    },
    () => (sitting?.awaitsBot ? 200 : 1500),
    signal,
  );
}
