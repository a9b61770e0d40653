// Building the page. A string only ever becomes a text node, so nobody's name or chat can become markup.

import { COLORS } from "./format.js";

/** An attribute whose value is a function is a listener for the event of that name. */
export function setAttributes(node, attributes) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else if (value === true) node.setAttribute(name, "");
    else if (value !== false && value != null) node.setAttribute(name, value);
  }
}

function fill(node, attributes, children) {
  setAttributes(node, attributes);
  node.append(...children.flat().filter((child) => child != null && child !== false));
  return node;
}

export function html(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

export function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** Text that has not changed is left alone, so that a selection holds and a screen reader keeps quiet. */
export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

const drawnFrom = new WeakMap();

/** Give `node` the children that `draw` makes of `data`, unless it has them already. */
export function redraw(node, data, draw) {
  const text = JSON.stringify(data);
  if (drawnFrom.get(node) === text) return;
  drawnFrom.set(node, text);
  node.replaceChildren(...[draw(data)].flat(2).filter(Boolean));
}

/** Put `children` in `parent` in order. Those already in place are not moved, so they keep the focus. */
export function arrange(parent, children) {
  const wanted = new Set(children);
  for (const child of [...parent.children]) if (!wanted.has(child)) child.remove();
  children.forEach((child, place) => {
    if (parent.children[place] !== child) parent.insertBefore(child, parent.children[place] ?? null);
  });
}

/** A list of terms and their values, without those that have none. */
export function facts(pairs) {
  return pairs
    .filter(([, value]) => value != null && value !== "")
    .map(([term, value]) => html("div", {}, html("dt", {}, term), html("dd", {}, String(value))));
}

export function field(label, control) {
  return html("label", { class: "field" }, html("span", {}, label), control);
}

/** A table with a row of headings. A row is a list of cells, and a table too wide for the screen scrolls. */
export function table(label, headings, rows) {
  const row = (tag, cells) =>
    html(
      "tr",
      {},
      cells.map((cell) => html(tag, {}, cell)),
    );
  const body = rows.map((cells) => row("td", cells));
  return html(
    "div",
    { class: "data", role: "region", "aria-label": label },
    html("table", {}, html("thead", {}, row("th", headings)), html("tbody", {}, body)),
  );
}

export function button(label, click, kind) {
  return html("button", { type: "button", class: kind, click }, label);
}

export function stoneIcon(color) {
  return html("span", { class: `stone-icon ${color}`, role: "img", "aria-label": COLORS[color] });
}

/** `choices` are pairs of a value and its label. */
export function options(choices, chosen) {
  return choices.map(([value, label]) =>
    html("option", { value, selected: String(value) === String(chosen) }, label),
  );
}
