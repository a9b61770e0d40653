// Choosing a point on a board, by mouse, touch or keyboard.

import { setAttributes, svg } from "../common/dom.js";
import { COLORS, vertex } from "../common/format.js";

const STEPS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const FINGER_WIDTH = 32; // pixels; where lines are closer than this, a first tap only aims

export class PointPicker {
  #board;
  #point = null;
  #position = "";
  #color = null;
  #enabled = false;
  #ghost = svg("circle", { r: 0.48 });
  #cursor = svg("circle", { class: "cursor", r: 0.54 });

  /** `choose` is given the chosen point, and `say` what a screen reader should hear. */
  constructor(board, choose, say) {
    this.#board = board;
    const { node, size } = board;
    const middle = Math.floor(size / 2) * (size + 1);
    node.append(this.#ghost, this.#cursor);
    const help = "The arrow keys choose a point, and Enter plays there or marks its stones.";
    setAttributes(node, { tabindex: 0, role: "application", "aria-description": help });
    let touched = false;
    node.addEventListener("pointerdown", (event) => (touched = event.pointerType === "touch"));
    node.addEventListener(
      "pointermove",
      (event) => event.pointerType !== "touch" && this.#aim(this.#under(event)),
    );
    node.addEventListener("pointerleave", (event) => event.pointerType !== "touch" && this.#aim(null));
    node.addEventListener("focus", () => node.matches(":focus-visible") && this.#aim(this.#point ?? middle));
    node.addEventListener("click", (event) => {
      const point = this.#under(event);
      const tooFine = touched && node.getScreenCTM().a < FINGER_WIDTH;
      const onlyAims = this.#color && tooFine && point !== this.#point; // A mark is easily taken off again.
      this.#aim(point);
      if (this.#enabled && point !== null && !onlyAims) choose(point);
    });
    node.addEventListener("keydown", (event) => {
      if (event.altKey || event.ctrlKey || event.metaKey) return;
      if (event.key in STEPS) {
        const { cx, cy } = board.centre(this.#point ?? middle);
        const [x, y] = [cx, cy].map((at, axis) =>
          Math.max(0, Math.min(size - 1, at + STEPS[event.key][axis])),
        );
        this.#aim(y * size + x);
        say(`${vertex(this.#point, size)}, ${COLORS[this.#position[this.#point]] ?? "empty"}`);
      } else if (event.key === "Enter" || event.key === " ") {
        if (this.#enabled && this.#point !== null) choose(this.#point);
      } else return;
      event.preventDefault();
    });
  }

  /** `color` is that of the stone to be played, and null while dead stones are being marked. */
  update(enabled, color, position) {
    [this.#enabled, this.#color, this.#position] = [enabled, enabled && color, position];
    this.#board.node.classList.toggle("playable", enabled);
    this.#aim(this.#point);
  }

  #under({ clientX, clientY }) {
    const { node, size } = this.#board;
    const spot = new DOMPoint(clientX, clientY).matrixTransform(node.getScreenCTM().inverse());
    const [x, y] = [spot.x, spot.y].map(Math.round);
    return Math.min(x, y) >= 0 && Math.max(x, y) < size ? y * size + x : null;
  }

  #aim(point) {
    this.#point = point;
    const free = this.#color && this.#position[point] === ".";
    this.#ghost.setAttribute("class", free ? `ghost ${this.#color}` : "ghost");
    const place =
      point === null ? { visibility: "hidden" } : { visibility: "visible", ...this.#board.centre(point) };
    for (const ring of [this.#ghost, this.#cursor]) setAttributes(ring, place);
  }
}
