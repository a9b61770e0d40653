// One game at full size, running or past: the board, the players, and the moves to step through.

import { addressWith, currentAddress, rewriteAddress } from "../common/address.js";
import { facts, html, redraw, setText } from "../common/dom.js";
import { COLORS, capital, date, joined, rulesName, signed, square, vertex } from "../common/format.js";
import { positionAfter } from "../common/replay.js";
import { Board } from "./board.js";
import { ourMoveAt } from "./estimates.js";
import { Player } from "./player.js";

export function moveLink(number, label) {
  return html("a", { class: "link", href: addressWith({ move: number, review: null }) }, label);
}

export class GameView {
  #game;
  #number = null; // of the move on show; null follows the game
  #players = [new Player("B"), new Player("W")];
  #panels;
  #onDraw;
  #slider = html("input", {
    type: "range",
    min: 0,
    "aria-label": "Move",
    input: () => this.seek(this.#slider.valueAsNumber),
  });
  #caption = html("span", { class: "caption" });
  #terms = html("dl", { class: "terms" });
  #chat = html("ol", { tabindex: 0, "aria-label": "Chat" });
  #chatPanel = html("section", { class: "panel chat" }, html("h2", {}, "Chat"), this.#chat);

  /**
   * `controls` go under the players. `panels(view)` returns the panels beside the board, each with a `node`
   * and a `show(game, number)` that returns its marks for the board; a variation, which has a `caption`, wins
   * any clash, and then the last panel.
   * `onDraw` is given the game, the move on show and its position, and may return marks.
   */
  constructor(size, { controls, panels, onDraw }) {
    this.board = new Board(size, { large: true });
    this.#panels = panels(this);
    this.#onDraw = onDraw;
    const step = (label, sign, to) =>
      html(
        "button",
        { type: "button", "aria-label": label, title: label, click: () => this.seek(to()) },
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
    const nodes = (parts) => parts.map(({ node }) => node);
    this.node = html(
      "div",
      { class: "game" },
      html("section", { class: "panel players" }, nodes(this.#players), controls),
      html("div", { class: "goban" }, this.board.node, steps),
      html(
        "div",
        { class: "aside" },
        nodes(this.#panels),
        this.#chatPanel,
        html("section", { class: "panel" }, this.#terms),
      ),
    );
    this.readAddress();
  }

  get #shown() {
    return Math.min(this.#number ?? Infinity, this.#game.moves.length);
  }

  /** Go to the move that the address names. */
  readAddress() {
    const move = currentAddress().query.get("move");
    this.#number = /^\d+$/.test(move) ? Number(move) : null;
    this.draw();
  }

  show(game) {
    this.#game = game;
    this.draw();
  }

  seek(number) {
    this.#number = number >= this.#game.moves.length ? null : Math.max(0, number);
    rewriteAddress({ move: this.#number });
    this.draw();
  }

  /** Bring the board onto the screen. On a phone the panels are below it. */
  reveal() {
    this.board.node.scrollIntoView({ block: "nearest" });
  }

  /** Step through the game by keyboard, unless something else has a use for the key. */
  onKey(event) {
    if (event.defaultPrevented || event.altKey || event.ctrlKey || event.metaKey) return;
    if (event.target.matches("select, input[type=range], input[type=radio]")) return;
    const stride = event.shiftKey ? 10 : 1;
    const to = { ArrowLeft: this.#shown - stride, ArrowRight: this.#shown + stride, Home: 0, End: Infinity }[
      event.key
    ];
    if (to === undefined) return;
    event.preventDefault();
    this.seek(to);
  }

  draw() {
    if (!this.#game) return;
    const [game, number] = [this.#game, this.#shown];
    const position = positionAfter(game, number);
    const marks = [
      ...this.#panels.map((panel) => panel.show(game, number)),
      this.#onDraw(game, number, position),
    ];
    const variation = marks.find((mark) => mark?.caption);
    this.board.show(Object.assign({}, position, ...marks, variation));
    const caption = variation?.caption ?? describeMove(game, number);
    this.board.node.setAttribute("aria-label", `${square(game.size)} board. ${caption}`);
    for (const player of this.#players) {
      const prisoners = (variation ?? position).prisoners[player.color];
      player.show(game, { prisoners, ...turnAndClock(game, number, player.color) });
    }
    Object.assign(this.#slider, { max: game.moves.length, value: number, ariaValueText: caption });
    setText(this.#caption, caption);
    this.#drawChat(game.chat ?? []);
    redraw(this.#terms, terms(game), facts);
  }

  #drawChat(lines) {
    const list = this.#chat;
    const atEnd = list.scrollTop + list.clientHeight >= list.scrollHeight - 4;
    const item = ({ number, who, text }) =>
      html(
        "li",
        {},
        moveLink(number, String(number)),
        " ",
        html("bdi", { class: "name" }, who),
        " ",
        html("bdi", {}, text),
      );
    this.#chatPanel.hidden = !lines.length;
    redraw(list, lines, () => lines.map(item));
    if (atEnd) list.scrollTop = list.scrollHeight;
  }
}

function describeMove({ moves, size }, number) {
  const [color, point] = moves[number - 1] ?? [];
  if (!color) return moves.length ? "Before move 1" : "No move yet";
  return `Move ${number}: ${COLORS[color]} ${point === null ? "passes" : vertex(point, size)}`;
}

/** Of an earlier position's clocks, only the bot's is known, and only as the time that it had in all. */
function turnAndClock(game, number, color) {
  if (number === game.moves.length && !game.result) return {};
  const left = color === game.color ? ourMoveAt(game, number)?.time_left : null;
  return {
    toPlay: game.moves[number]?.[0] ?? null,
    clock: left == null ? null : { kind: "past", main: left },
  };
}

function terms(game) {
  const ranked = { true: "ranked", false: "unranked" }[game.ranked];
  const ratings = [..."BW"].map((color) => {
    const { rating } = game.players[color];
    return rating != null && `${COLORS[color]} ${Math.round(rating)}`;
  });
  return [
    ["Game", `${game.account} ${game.id}`],
    ["Kind", capital(joined(game.practice && "practice", game.speed, ranked))],
    ["Rules", `${rulesName(game.rules)}, komi ${game.komi}`],
    ["Handicap", game.handicap || null],
    ["Clock", game.clock],
    ["Ratings", joined(...ratings)],
    ["Level", game.level],
    ["Offset", game.rank_offset ? `${signed(game.rank_offset)} ranks of work` : null],
    ["Network", game.network],
    ["Version", game.version],
    ["Ended", game.ended && date(game.ended)],
  ];
}
