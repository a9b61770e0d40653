// Which page is on show, and the header that all of them share.

import { explain, get, repeat } from "./common/api.js";
import { setText } from "./common/dom.js";
import { showGame } from "./pages/game.js";
import { showPast } from "./pages/past.js";
import { showPlay } from "./pages/play.js";
import { showRunning } from "./pages/running.js";
import { capital, joined, sentence, span } from "./common/format.js";

const PAGES = {
  "": { show: showRunning, link: "to-running" },
  game: { show: showGame },
  past: { show: showPast, link: "to-past", title: "Past games" },
  play: { show: showPlay, link: "to-play", title: "Play" },
};
const MOODS = { ready: "good", unwell: "bad" };

const main = document.querySelector("main");
const [health, trouble, about, toPlay] = ["health", "trouble", "about", "to-play"].map((id) =>
  document.getElementById(id),
);
let leaving = new AbortController();
let view;
let status;

function route() {
  const [name, query] = location.hash.replace(/^#\/?/, "").split("?");
  const page = Object.hasOwn(PAGES, name) ? PAGES[name] : PAGES[""];
  leaving.abort();
  leaving = new AbortController();
  document.title = joined(page.title, "gobot");
  for (const link of document.querySelectorAll("header nav a"))
    link.ariaCurrent = link.id === page.link ? "page" : null;
  view = page.show(main, new URLSearchParams(query), leaving.signal);
  if (status) view?.onStatus?.(status);
}

function report(mood, state, problems) {
  health.className = `state ${mood}`;
  setText(health, state);
  setText(trouble, problems.join(" "));
  trouble.hidden = !problems.length;
}

async function refresh() {
  let latest;
  try {
    latest = await get("status");
  } catch (error) {
    main.classList.add("stale");
    return report("bad", "No contact", [explain(error), "The page keeps trying."]);
  }
  if (status && latest.edition !== status.edition) return location.reload(); // an upgrade has brought new scripts
  status = latest;
  main.classList.remove("stale");
  report(MOODS[status.state] ?? "warn", capital(status.state), status.problems.map(sentence));
  setText(about, joined(`gobot ${status.version}`, `up ${span(status.uptime)}`));
  toPlay.hidden = !status.practice;
  view?.onStatus?.(status);
}

addEventListener("hashchange", () => {
  route();
  main.focus({ preventScroll: true });
  scrollTo(0, 0);
});
route();
repeat(refresh, () => 2000);
