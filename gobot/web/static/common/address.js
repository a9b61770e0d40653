// The page's address, which is `#/page?query` and holds the filter and the move on show.

// Browsers refuse a script that rewrites the address too often, as a held arrow key would.
const REWRITE_INTERVAL = 350; // milliseconds

let rewrittenAt = -Infinity;
let pending;

export function currentAddress() {
  const [, page, query] = location.hash.match(/^#?\/?([^?]*)\??(.*)$/s);
  return { page, query: new URLSearchParams(query) };
}

/** Return the address of `page`. Values that are null or empty are left out. */
export function addressOf(page, values = {}) {
  const query = String(new URLSearchParams(Object.entries(values).filter(([, v]) => v != null && v !== "")));
  return `#/${page}${query && "?"}${query}`;
}

/** Return the present address with some values changed. */
export function addressWith(changes) {
  const { page, query } = currentAddress();
  return addressOf(page, { ...Object.fromEntries(query), ...changes });
}

/** Change some values of the address, with no new entry in the history. */
export function rewriteAddress(changes) {
  const rewrite = () => {
    if (location.hash === pending.from) history.replaceState(history.state, "", addressWith(pending.changes));
    [rewrittenAt, pending] = [performance.now(), null];
  };
  clearTimeout(pending?.timer);
  pending = {
    from: location.hash,
    changes: { ...(pending?.from === location.hash && pending.changes), ...changes },
  };
  const wait = rewrittenAt + REWRITE_INTERVAL - performance.now();
  if (wait > 0) pending.timer = setTimeout(rewrite, wait);
  else rewrite();
}
