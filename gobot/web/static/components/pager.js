// The links between the pages of a long list.

import { html, redraw } from "../common/dom.js";

export function newPager() {
  return html("nav", { class: "pager", "aria-label": "More games" });
}

/** `place` and `query` are those of the address that is on show. */
export function setPager(node, place, query, { page, pages }) {
  const address = (to) => `#/${place}?${new URLSearchParams({ ...Object.fromEntries(query), page: to })}`;
  const link = (to, label) =>
    html("a", { class: "button", href: to >= 1 && to <= pages && address(to) }, label);
  redraw(
    node,
    [String(query), page, pages],
    () => pages > 1 && [link(page - 1, "Previous"), `${page} of ${pages}`, link(page + 1, "Next")],
  );
}
