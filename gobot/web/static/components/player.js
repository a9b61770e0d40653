// One side of a game: its stone, its name and its clock.

import { newClock, setClock } from "./clock.js";
import { html, setText } from "../common/dom.js";
import { COLORS, count, joined } from "../common/format.js";

export class Player {
  #color;
  #name = html("bdi", { class: "name" }); // isolated, so that a name written right to left turns nothing else
  #note = html("small");
  #clock = newClock();

  constructor(color) {
    this.#color = color;
    const stone = html("span", { class: `pebble ${color}`, role: "img", "aria-label": COLORS[color] });
    this.node = html(
      "div",
      { class: "player" },
      stone,
      html("span", { class: "who" }, this.#name, this.#note),
      this.#clock,
    );
  }

  show(game, prisoners) {
    const { name, rank, clock } = game.players[this.#color];
    setText(this.#name, name);
    setText(this.#note, joined(rank, prisoners !== undefined && count(prisoners, "capture")));
    setClock(this.#clock, clock);
    this.#name.title = name;
    this.node.classList.toggle("ours", game.color === this.#color);
    this.node.classList.toggle("to-play", game.to_play === this.#color);
  }
}
