// Which page is on show, and the header that all of them share.

import { currentAddress } from "./common/address.js";
import { explain, get, repeat } from "./common/api.js";
import { html, setText } from "./common/dom.js";
import { capital, joined, sentence, span } from "./common/format.js";
import { showAccount } from "./pages/account.js";
import { showGame } from "./pages/game.js";
import { showPast } from "./pages/past.js";
import { showPlay } from "./pages/play.js";
import { showRunning } from "./pages/running.js";

// A page's `show` may return `onStatus`, and `onQuery`, which says whether it took a new query in place.
const PAGES = {
  "": { show: showRunning, link: "to-running" },
  game: { show: showGame },
  past: { show: showPast, link: "to-past", title: "Past games" },
  account: { show: showAccount, link: "to-account", title: "Accounts" },
  play: { show: showPlay, link: "to-play", title: "Play" },
};
const MISSING = {
  show: (main) => main.replaceChildren(html("p", { class: "empty" }, "There is no such page.")),
  title: "No such page",
};
// In milliseconds. Together they tell of a frozen daemon within three seconds.
const [STATUS_INTERVAL, OVERDUE] = [1000, 1500];

const main = document.querySelector("main");
const [health, problems, about, toPlay] = ["health", "problems", "about", "to-play"].map((id) =>
  document.getElementById(id),
);
let leaving = new AbortController();
let page;
let view;
let status;
let wantedScroll = 0;

function route() {
  const { page: name, query } = currentAddress();
  const next = Object.hasOwn(PAGES, name) ? PAGES[name] : MISSING;
  if (next === page && view?.onQuery?.(query)) return;
  if (page) main.focus({ preventScroll: true });
  page = next;
  leaving.abort();
  leaving = new AbortController();
  document.title = joined(page.title, "gobot");
  for (const link of document.querySelectorAll("header nav a"))
    link.ariaCurrent = link.id === page.link ? "page" : null;
  view = page.show(main, query, leaving.signal);
  if (status) view?.onStatus?.(status);
  wantedScroll = history.state?.scroll ?? 0;
  scrollTo(0, wantedScroll);
}

function report(severity, state, sentences) {
  health.className = `state ${severity}`;
  setText(health, state);
  setText(problems, sentences.join(" "));
  problems.hidden = !sentences.length;
}

function reportNoContact(error) {
  main.classList.add("stale");
  setText(about, "");
  report("bad", "No contact", [explain(error), "What is shown is out of date. The page keeps trying."]);
}

async function refresh() {
  const overdue = setTimeout(reportNoContact, OVERDUE);
  const latest = await get("status").catch(reportNoContact);
  clearTimeout(overdue);
  if (!latest) return;
  if (status && latest.digest !== status.digest) return location.reload(); // An upgrade has new scripts.
  status = latest;
  main.classList.remove("stale");
  report(status.severity, capital(status.state), status.problems.map(sentence));
  setText(about, joined(`gobot ${status.version}`, `up ${span(status.uptime)}`));
  toPlay.hidden = !status.playable;
  view?.onStatus?.(status);
}

// The browser would restore the scrolling before a page's data has come, when the page is still too short.
history.scrollRestoration = "manual";
new ResizeObserver(() => {
  if (wantedScroll) scrollTo(0, wantedScroll);
  if (scrollY >= wantedScroll - 1) wantedScroll = 0;
}).observe(main);
for (const event of ["scrollend", "click"])
  addEventListener(event, () => history.replaceState({ scroll: scrollY }, ""));
for (const event of ["wheel", "pointerdown", "keydown"]) addEventListener(event, () => (wantedScroll = 0));

addEventListener("hashchange", route);
route();
repeat(refresh, () => STATUS_INTERVAL);
