// Earlier positions of a game. The daemon has refereed the moves, so only the captures are worked out here.

import { other } from "./format.js";

function neighbours(point, size) {
  const x = point % size;
  const beside = [point - size, point + size, x > 0 ? point - 1 : -1, x < size - 1 ? point + 1 : -1];
  return beside.filter((place) => place >= 0 && place < size * size);
}

/** Take the chain at `stone` off if it has no liberty. Returns how many stones went. */
function capture(board, stone, size) {
  const chain = new Set([stone]);
  for (const member of chain) {
    for (const point of neighbours(member, size)) {
      if (board[point] === ".") return 0;
      if (board[point] === board[stone]) chain.add(point);
    }
  }
  for (const member of chain) board[member] = ".";
  return chain.size;
}

/** The board after the first `number` moves, and the stones that each side has captured. */
export function positionAfter({ size, setup, moves }, number) {
  const board = [...setup];
  const prisoners = { B: 0, W: 0 };
  for (const [color, point] of moves.slice(0, number)) {
    if (point === null) continue;
    board[point] = color;
    for (const beside of neighbours(point, size)) {
      if (board[beside] === other(color)) prisoners[color] += capture(board, beside, size);
    }
    prisoners[other(color)] += capture(board, point, size); // suicide, where the rules allow it
  }
  return { board: board.join(""), prisoners, last: moves[number - 1]?.[1] ?? null };
}
