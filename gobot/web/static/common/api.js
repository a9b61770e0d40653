// Asking the daemon. Addresses are relative, so that the page also works under a proxy's prefix.

import { sentence } from "./format.js";

// In milliseconds. A new game may have to wait for the engine to start.
const [READ_PATIENCE, ACT_PATIENCE] = [15_000, 75_000];

/** The daemon has answered, and the answer is no. */
export class Refusal extends Error {}

async function request(path, patience, init) {
  const response = await fetch(`api/${path}`, { ...init, signal: AbortSignal.timeout(patience) });
  if (!response.ok) throw new Refusal(sentence(await response.text()));
  return response.json();
}

export function get(path) {
  return request(path, READ_PATIENCE);
}

export function post(path, body = {}) {
  return request(path, ACT_PATIENCE, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
  });
}

export function explain(error) {
  return error instanceof Refusal ? error.message : "The daemon does not answer.";
}

/**
 * Run `step` now, and again `pause()` milliseconds after each run ends, until `signal` aborts.
 * A hidden tab asks for nothing. Returns a function that cuts the pause short.
 */
export function repeat(step, pause, signal) {
  let wake = () => {};
  let hurried = false;
  const hurry = () => {
    hurried = true;
    wake();
  };
  document.addEventListener("visibilitychange", hurry, { signal });
  (async () => {
    while (!signal?.aborted) {
      hurried = false;
      if (!document.hidden) await step().catch(reportError);
      if (hurried) continue;
      await new Promise((resolve) => {
        wake = resolve;
        setTimeout(resolve, pause());
      });
    }
  })();
  return hurry;
}
