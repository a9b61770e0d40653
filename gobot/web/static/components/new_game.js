// The form on which a person chooses the terms of a game against the bot.

import { field, html, options } from "../common/dom.js";
import { COLORS, count, rulesName, square } from "../common/format.js";

const LEVEL_NAMES = {
  random: "Random moves",
  crawler: "Crawler",
  policy: "Policy, without search",
  max: "Full strength",
};

function levelName(level) {
  const [, steps, grade] = level.match(/^(\d+)([kd])$/) ?? [];
  return steps ? `${steps} ${grade === "k" ? "kyu" : "dan"}` : (LEVEL_NAMES[level] ?? level);
}

export function newGameForm({ sizes, levels, rules, handicaps, terms }, start, back) {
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
