// The page of one game. A running game turns into its record when it ends.

import { Refusal, explain, get, repeat } from "../common/api.js";
import { html, redraw } from "../common/dom.js";
import { Table } from "../components/game_view.js";
import { COLORS, capital, outcome } from "../common/format.js";

function standing({ result, annulled, phase, to_play }) {
  if (annulled) return "Annulled";
  if (result) return outcome(result);
  return phase === "play" ? `${COLORS[to_play]} to play` : capital(phase);
}

export function showGame(main, query, signal) {
  const path = query.has("record") ? `records/${encodeURIComponent(query.get("record"))}` : `game?${query}`;
  const lead = html("div", { class: "standing" });
  const over = new AbortController();
  let table;
  main.replaceChildren();
  document.addEventListener("keydown", (event) => table?.onKey(event), { signal });
  repeat(
    async () => {
      let game;
      try {
        game = await get(path);
      } catch (error) {
        if (signal.aborted) return;
        if (!table) main.replaceChildren(html("p", { class: "empty" }, explain(error)));
        else if (error instanceof Refusal) redraw(lead, error.message, (words) => html("p", {}, words));
        return;
      }
      if (signal.aborted) return;
      if (table?.board.size !== game.size) {
        const title = `${game.players.B.name} – ${game.players.W.name}`;
        table = new Table(game.size, lead);
        main.replaceChildren(html("h1", { class: "unseen" }, title), table.node);
        document.title = `${title} · gobot`;
      }
      table.show(game);
      redraw(lead, [standing(game), game.record], ([words, record]) => [
        html("p", {}, words),
        record &&
          html("a", { class: "button", href: `api/records/${record}/sgf`, download: true }, "Download SGF"),
      ]);
      if (game.record) over.abort();
    },
    () => 1000,
    AbortSignal.any([signal, over.signal]),
  );
}
