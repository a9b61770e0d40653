// One game at full size, running or past: the board, the players, the moves to step through, and the bot's view.

import { Board } from "./board.js";
import { facts, html, redraw, setText } from "../common/dom.js";
import { Graph } from "./graph.js";
import { Player } from "./player.js";
import { positionAfter } from "../common/replay.js";
import { COLORS, capital, date, joined, percent, rulesName, signed, square, vertex } from "../common/format.js";

export class Table {
  #game;
  #number = null; // of the move on show; null follows the game
  #players = [new Player("B"), new Player("W")];
  #graph = new Graph((number) => this.#seek(number));
  #slider = html("input", {
    type: "range",
    min: 0,
    "aria-label": "Move",
    input: () => this.#seek(this.#slider.valueAsNumber),
  });
  #caption = html("span", { class: "caption" });
  #figures = html("dl", { class: "figures" });
  #silence = html("p", { class: "quiet" });
  #ownership = html("input", { type: "checkbox", checked: true, change: () => this.#draw() });
  #ownershipLabel = html("label", { class: "check" }, this.#ownership, "Ownership");
  #terms = html("dl", { class: "terms" });
  #chat = html("ol", { tabindex: 0, "aria-label": "Chat" });
  #chatPanel = html("section", { class: "panel chat" }, html("h2", {}, "Chat"), this.#chat);

  /** `lead` goes under the players. With `discreet`, the bot's view starts folded away. */
  constructor(size, lead, { discreet = false, drawn = () => {} } = {}) {
    this.drawn = drawn;
    this.board = new Board(size, { large: true });
    const step = (label, sign, to) =>
      html(
        "button",
        { type: "button", "aria-label": label, title: label, click: () => this.#seek(to()) },
        sign,
      );
    const steps = html(
      "div",
      { class: "steps" },
      step("First move", "«", () => 0),
      step("Previous move", "‹", () => this.#shown - 1),
      this.#slider,
      step("Next move", "›", () => this.#shown + 1),
      step("Latest move", "»", () => Infinity),
      this.#caption,
    );
    this.thinking = html(
      "details",
      { class: "panel thinking", open: !discreet, toggle: () => this.#draw() },
      html("summary", {}, html("h2", {}, "What the bot thinks")),
      this.#silence,
      this.#figures,
      this.#graph.node,
      this.#ownershipLabel,
    );
    this.node = html(
      "div",
      { class: "table" },
      html(
        "section",
        { class: "panel players" },
        this.#players.map(({ node }) => node),
        lead,
      ),
      html("div", { class: "goban" }, this.board.node, steps),
      html(
        "div",
        { class: "aside" },
        this.thinking,
        this.#chatPanel,
        html("section", { class: "panel" }, this.#terms),
      ),
    );
  }

  get following() {
    return this.#number === null;
  }

  get #shown() {
    return Math.min(this.#number ?? Infinity, this.#game.moves.length);
  }

  show(game) {
    this.#game = game;
    this.#draw();
  }

  /** Step through the game by keyboard, unless something else has a use for the key. */
  onKey(event) {
    if (event.defaultPrevented || event.altKey || event.ctrlKey || event.metaKey) return;
    if (event.target.matches("select, input[type=range]")) return;
    const stride = event.shiftKey ? 10 : 1;
    const to = { ArrowLeft: this.#shown - stride, ArrowRight: this.#shown + stride, Home: 0, End: Infinity }[
      event.key
    ];
    if (to === undefined) return;
    event.preventDefault();
    this.#seek(to);
  }

  #seek(number) {
    this.#number = number >= this.#game.moves.length ? null : Math.max(0, number);
    this.#draw();
  }

  #draw() {
    const [game, number] = [this.#game, this.#shown];
    const position = positionAfter(game, number);
    const [color, point] = game.moves[number - 1] ?? [];
    const caption = number
      ? `Move ${number}: ${COLORS[color]} ${point === null ? "passes" : vertex(point, game.size)}`
      : "No move yet";
    const guess = this.thinking.open && this.#ownership.checked ? game.ownership : null;
    const marks = this.following ? { ownership: game.count?.owners ?? guess, dead: game.count?.dead } : {};
    this.board.show({ ...position, ...marks });
    this.board.node.setAttribute("aria-label", `${square(game.size)} board. ${caption}`);
    for (const [place, side] of ["B", "W"].entries())
      this.#players[place].show(game, position.prisoners[side]);
    Object.assign(this.#slider, { max: game.moves.length, value: number, ariaValueText: caption });
    setText(this.#caption, caption);
    this.#drawThoughts(game, number);
    this.#drawChat(game.chat ?? []);
    redraw(this.#terms, terms(game), facts);
    this.drawn(position);
  }

  #drawThoughts({ thoughts, moves, ownership, result }, number) {
    const telling = (thoughts ?? []).filter(({ win_rate, degraded }) => win_rate !== null || degraded);
    const latest = thoughts?.findLast((thought) => thought.number <= number);
    const silence = result
      ? "The bot gave no estimates in this game."
      : "The bot has given no estimate so far.";
    setText(
      this.#silence,
      thoughts ? silence : "Hidden until the game ends. Set web.live_analysis to show it.",
    );
    this.#silence.hidden = telling.length > 0;
    this.#figures.hidden = this.#graph.node.hidden = !telling.length;
    this.#ownershipLabel.hidden = !ownership;
    this.#graph.show(telling, moves.length, number);
    redraw(this.#figures, figures(latest), facts);
  }

  #drawChat(lines) {
    const list = this.#chat;
    const atEnd = list.scrollTop + list.clientHeight >= list.scrollHeight - 4;
    this.#chatPanel.hidden = !lines.length;
    redraw(list, lines, () =>
      lines.map(({ who, text }) =>
        html("li", {}, html("bdi", { class: "name" }, who), " ", html("bdi", {}, text)),
      ),
    );
    if (atEnd) list.scrollTop = list.scrollHeight;
  }
}

function figures({ win_rate = null, score = null, visits = 0, degraded = null } = {}) {
  return [
    ["Win rate", win_rate === null ? "–" : percent(win_rate)],
    ["Lead", score === null ? "–" : signed(score)],
    degraded
      ? ["Degraded", degraded.replaceAll("_", " ")]
      : ["Visits", visits ? visits.toLocaleString("en") : "–"],
  ];
}

function terms(game) {
  const ranked = { true: "ranked", false: "unranked" }[game.ranked];
  return [
    ["Game", `${game.account} ${game.id}`],
    ["Kind", capital(joined(game.practice && "practice", game.speed, ranked))],
    ["Rules", `${rulesName(game.rules)}, komi ${game.komi}`],
    ["Handicap", game.handicap || null],
    ["Clock", game.clock],
    ["Level", game.level],
    ["Network", game.network],
    ["Ended", game.ended && date(game.ended)],
  ];
}
