// Asking the daemon. Addresses are relative, so that the page also works under a proxy's prefix.

import { sentence } from "./format.js";

// In milliseconds. A new game may have to wait for the engine to start.
const [READ_TIMEOUT, ACTION_TIMEOUT] = [15_000, 75_000];

/** The daemon has answered, and the answer is no. */
export class RefusedError extends Error {}

async function request(path, timeout, init) {
  const response = await fetch(`api/${path}`, { ...init, signal: AbortSignal.timeout(timeout) });
  if (!response.ok) throw new RefusedError(sentence(await response.text()));
  return response.json();
}

export function get(path) {
  return request(path, READ_TIMEOUT);
}

export function post(path, body = {}) {
  return request(path, ACTION_TIMEOUT, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
  });
}

export function explain(error) {
  return error instanceof RefusedError ? error.message : "The daemon does not answer.";
}

/**
 * Run `step` now, and again `pause()` milliseconds after each run ends, until `signal` aborts.
 * A hidden tab asks for nothing. Returns a function that cuts the pause short.
 */
export function repeat(step, pause, signal) {
  let wake = () => {};
  let wanted = false;
  const runNow = () => {
    wanted = true;
    wake();
  };
  document.addEventListener("visibilitychange", runNow, { signal });
  (async () => {
    while (!signal?.aborted) {
      wanted = false;
      if (!document.hidden) await step().catch(reportError);
      if (wanted) continue;
      await new Promise((resolve) => {
        wake = resolve;
        setTimeout(resolve, pause());
      });
    }
  })();
  return runNow;
}
