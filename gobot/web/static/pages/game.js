// The page of one game. A running game turns into its record when it ends.

import { addressOf } from "../common/address.js";
import { RefusedError, explain, get, repeat } from "../common/api.js";
import { html, redraw, setText } from "../common/dom.js";
import { COLORS, capital, outcome } from "../common/format.js";
import { EstimatesPanel } from "../components/estimates.js";
import { GameView } from "../components/game_view.js";
import { ReportPanel } from "../components/report.js";
import { ReviewPanel } from "../components/review.js";

function state({ result, annulled, phase, to_play, moves }, number) {
  if (annulled) return "Annulled";
  if (result) return outcome(result);
  if (number < moves.length)
    return `${COLORS[moves[number][0]]} to play here. The game is at move ${moves.length}.`;
  return phase === "play" ? `${COLORS[to_play]} to play` : capital(phase);
}

function pathOf(query) {
  if (query.has("record")) return `records/${encodeURIComponent(query.get("record"))}`;
  return `game?${new URLSearchParams({ account: query.get("account") ?? "", id: query.get("id") ?? "" })}`;
}

export function showGame(main, query, signal) {
  const path = pathOf(query);
  const controls = html("div", { class: "game-state" });
  const notice = html("p", { class: "notice", role: "alert", hidden: true });
  const ended = new AbortController();
  let view;

  function onDraw(game, number) {
    redraw(controls, [state(game, number), game.record], ([words, record]) => [
      html("p", {}, words),
      record &&
        html("a", { class: "button", href: `api/records/${record}/sgf`, download: true }, "Download SGF"),
    ]);
  }

  function open(game) {
    const title = `${game.players.B.name} – ${game.players.W.name}`;
    const panels = (view) => [
      new EstimatesPanel(view, { open: true }),
      new ReviewPanel(view, signal),
      new ReportPanel(view),
    ];
    view = new GameView(game.size, { controls, panels, onDraw });
    main.replaceChildren(html("h1", { class: "unseen" }, title), notice, view.node);
    document.title = `${title} · gobot`;
  }

  function warn(words, stale) {
    setText(notice, words ?? "");
    notice.hidden = !words;
    view.node.classList.toggle("stale", stale);
  }

  async function refresh() {
    const game = await get(path).catch((error) => error);
    if (signal.aborted) return;
    if (game instanceof Error) {
      const link = html("a", { class: "link", href: addressOf("past") }, "See the past games.");
      if (view) warn(game instanceof RefusedError ? game.message : null, true);
      else redraw(empty, explain(game), (words) => [words, " ", link]);
      return;
    }
    if (view?.board.size !== game.size) open(game);
    view.show(game);
    warn(game.notice, false);
    if (game.record) ended.abort();
  }

  const empty = html("p", { class: "empty" });
  main.replaceChildren(empty);
  document.addEventListener("keydown", (event) => view?.onKey(event), { signal });
  repeat(refresh, () => 1000, AbortSignal.any([signal, ended.signal]));
  return {
    onQuery(next) {
      if (!view || pathOf(next) !== path) return false;
      view.readAddress();
      view.reveal();
      return true;
    },
  };
}
