// The tiles that give the state of an account and of the engine.

import { addressOf } from "../common/address.js";
import { html, redraw } from "../common/dom.js";
import { capital, count, joined, percent } from "../common/format.js";

const SEVERITY = { connected: "good", ready: "good", serving: "good", stopped: "bad", down: "bad", failed: "bad" };

function tile({ title, state, lines, href }) {
  const heading = html("h2", {}, href ? html("a", { class: "link", href }, title) : title);
  const label = html("span", { class: `state ${SEVERITY[state] ?? "warn"}` }, capital(state));
  return html(
    "section",
    { class: "panel tile" },
    html("div", { class: "heading" }, heading, label),
    lines.filter(Boolean).map((line) => html("p", {}, line)),
  );
}

export function accountSummary(account) {
  const rating = account.rating !== null && `rated ${Number(account.rating.toFixed(1))}`;
  return {
    title: account.name,
    href: addressOf("account", { name: account.name }),
    state: account.state,
    lines: [
      joined(account.server, account.username, rating),
      joined(
        `Level ${account.level}`,
        account.network && `network ${account.network}`,
        count(account.games, "game"),
        account.draining && "draining",
      ),
    ],
  };
}

/** What the engine has done each second between two reports. */
function rates(status, earlier) {
  const seconds = status.uptime - earlier?.uptime;
  if (!earlier?.engine || !(seconds > 0)) return "\u00a0";
  const rate = (work) => Math.max(0, Math.round((status.engine[work] - earlier.engine[work]) / seconds));
  return `${count(rate("rollouts"), "rollout")} and ${count(rate("evaluations"), "evaluation")} a second`;
}

export function engineSummary(status, earlier) {
  const { engine } = status;
  const load = joined(
    engine.device === "cpu" ? "CPU" : "GPU",
    engine.gave_up_gpu && "the GPU has failed",
    `${percent(engine.capacity_used)} of capacity taken`,
    `${engine.searches} searching`,
    engine.restarts > 0 && count(engine.restarts, "restart"),
  );
  return { title: "Engine", state: engine.state, lines: [load, rates(status, earlier)] };
}

export function nodeSummary(node) {
  const hardware = joined(
    node.processor === "cpu" ? "CPU" : node.processor,
    count(node.evaluators, "evaluator"),
    node.round_trip !== null && `round trip ${(1000 * node.round_trip).toFixed(1)} ms`,
  );
  const speeds = Object.entries(node.rates).map(
    ([network, rate]) => `${network}: ${count(Math.round(rate), "evaluation")} a second on 19\u00d719`,
  );
  return { title: `Node ${node.name}`, state: node.state, lines: [hardware, ...speeds] };
}

/** Draw a tile for each summary. One that has not changed is left alone, so its link keeps the focus. */
export function showTiles(parent, summaries) {
  while (parent.children.length > summaries.length) parent.lastChild.remove();
  summaries.forEach((summary, place) =>
    redraw(parent.children[place] ?? parent.appendChild(html("div")), summary, tile),
  );
}
