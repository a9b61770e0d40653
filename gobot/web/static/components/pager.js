// The links between the pages of a long list.

import { addressWith } from "../common/address.js";
import { html, redraw } from "../common/dom.js";

export class Pager {
  /** There is one set of links for above the list, and one for below it. */
  nodes = ["above", "below"].map((where) =>
    html("nav", { class: `pager ${where}`, "aria-label": `More games, ${where} the list` }),
  );

  show({ page, pages }) {
    const link = (to, label) =>
      html("a", { class: "button", href: to >= 1 && to <= pages && addressWith({ page: to }) }, label);
    const links = () =>
      pages > 1 && [link(page - 1, "Previous"), `${page} of ${pages}`, link(page + 1, "Next")];
    for (const node of this.nodes) redraw(node, [location.hash, page, pages], links);
  }
}
