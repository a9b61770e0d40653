// The count of a game, item by item.

import { html } from "../common/dom.js";
import { COLORS, capital } from "../common/format.js";

const ITEMS = ["stones", "territory", "prisoners", "komi", "compensation", "total"];

export function tally(counted) {
  const rows = ITEMS.filter((item) => item === "total" || counted.B[item] || counted.W[item]);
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
