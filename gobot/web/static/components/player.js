// One side of a game: its stone, its name and its clock.

import { html, setText, stoneIcon } from "../common/dom.js";
import { count, joined } from "../common/format.js";
import { newClock, setClock } from "./clock.js";

export class Player {
  #name = html("bdi", { class: "name" }); // isolated, so that a name written right to left turns nothing else
  #note = html("small");
  #clock = newClock();

  constructor(color) {
    this.color = color;
    const who = html("span", { class: "who" }, this.#name, this.#note);
    this.node = html("div", { class: "player" }, stoneIcon(color), who, this.#clock);
  }

  /** The last argument overrides the turn and the clock, for an earlier position of the game. */
  show(game, { prisoners, toPlay = game.to_play, clock = game.players[this.color].clock } = {}) {
    const { name, rank } = game.players[this.color];
    setText(this.#name, name);
    setText(this.#note, joined(rank, prisoners !== undefined && count(prisoners, "capture")));
    setClock(this.#clock, clock);
    this.#name.title = name;
    this.node.classList.toggle("ours", game.color === this.color);
    this.node.classList.toggle("to-play", toPlay === this.color);
  }
}
