// A person's game against the bot, on the practice server.

import { addressOf, rewriteAddress } from "../common/address.js";
import { explain, get, post, repeat } from "../common/api.js";
import { button, html, redraw, setText } from "../common/dom.js";
import { COLORS, count, other, outcome, vertex } from "../common/format.js";
import { EstimatesPanel } from "../components/estimates.js";
import { GameView } from "../components/game_view.js";
import { newGameForm } from "../components/new_game.js";
import { PointPicker } from "../components/point_picker.js";
import { tally } from "../components/tally.js";

function prompt(game, number) {
  const person = other(game.color);
  const [mover, point] = game.moves.at(-1) ?? [];
  if (game.result)
    return outcome(game.result)
      .replace(`${COLORS[person]} won`, "You won")
      .replace(`${COLORS[game.color]} won`, "The bot won");
  if (number < game.moves.length)
    return `This is an earlier position. The game is at move ${game.moves.length}.`;
  if (game.phase === "counting")
    return game.count
      ? "Tap stones to mark them dead or alive. Then accept the count, or play on."
      : "Counting…";
  if (game.to_play !== person) return "The bot is thinking…";
  if (game.hint) return `Hint: ${vertex(game.hint.point, game.size)}. Your move.`;
  if (game.to_place) return `Place ${count(game.to_place, "handicap stone")}.`;
  if (mover !== game.color) return "Your move.";
  return `The bot ${point === null ? "passed" : `played ${vertex(point, game.size)}`}. Your move.`;
}

function resignDialog(resign) {
  const answer = (resigns) => () => {
    dialog.close();
    if (resigns) resign();
  };
  const answers = [button("Keep playing", answer(false)), button("Resign", answer(true), "primary")];
  const dialog = html(
    "dialog",
    { class: "panel", "aria-label": "Resign" },
    html("p", {}, "Resign this game?"),
    html("div", { class: "actions" }, answers),
  );
  return dialog;
}

class OwnGame {
  #game;
  #buttons;
  #picker;
  #awaitsHint = false;
  #prompt = html("p", { role: "status" });
  #count = html("div");

  /** `act` sends one of the person's decisions. */
  constructor(game, act, error, newGame) {
    this.id = game.id;
    const send = async (action, more) => {
      if (this.#awaitsHint) return;
      this.#awaitsHint = action === "hint";
      this.view.seek(Infinity);
      await act(action, { game: this.id, number: this.#game.moves.length, ...more });
      this.#awaitsHint = false;
      this.view.draw();
      if (action === "hint" && this.#game.hint) this.view.reveal();
    };
    const action = (label, name, more) =>
      button(label, ({ target }) => target.ariaDisabled !== "true" && send(name, more));
    const dialog = resignDialog(() => send("resign"));
    const announcer = html("span", { class: "unseen", "aria-live": "polite" });
    const record = addressOf("game", { account: game.account, id: game.id, review: "start" });
    this.#buttons = {
      pass: action("Pass", "move", { move: "pass" }),
      undo: action("Undo", "undo"),
      hint: action("Hint", "hint"),
      accept: button("Accept", () => send("accept"), "primary"),
      resume: action("Play on", "resume"),
      resign: button("Resign", () => this.#awaitsHint || dialog.showModal()),
      again: button("New game", newGame, "primary"),
      review: html("a", { class: "button", href: record }, "Review"),
    };
    const actions = html("div", { class: "actions" }, Object.values(this.#buttons));
    this.view = new GameView(game.size, {
      controls: html(
        "div",
        { class: "own-game" },
        this.#prompt,
        this.#count,
        actions,
        error,
        announcer,
        dialog,
      ),
      panels: (view) => [new EstimatesPanel(view, { open: false })],
      onDraw: (...shown) => this.#draw(...shown),
    });
    this.#picker = new PointPicker(
      this.view.board,
      (point) => send(this.#game.count ? "mark" : "move", { move: vertex(point, game.size) }),
      (words) => setText(announcer, words),
    );
  }

  get #isOnMove() {
    return this.#game.to_play === other(this.#game.color);
  }

  get awaitsBot() {
    const { result, phase, count: counted } = this.#game;
    return !result && (phase === "counting" ? !counted : !this.#isOnMove);
  }

  show(game) {
    // The daemon's view of a game goes when the game ends.
    this.#game = { ...game, our_moves: game.our_moves ?? this.#game?.our_moves ?? [] };
    this.view.show(this.#game);
  }

  #draw(game, number, { board }) {
    const latest = number === game.moves.length;
    const marking = game.phase === "counting" && Boolean(game.count);
    const playing = game.phase === "play";
    const canMove = latest && this.#isOnMove && !this.#awaitsHint;
    this.#picker.update(canMove || (latest && marking), game.to_play, board);
    setText(this.#prompt, this.#awaitsHint ? "Looking for a hint…" : prompt(game, number));
    redraw(this.#count, latest && game.count, (counted) => counted && tally(counted));
    const shown = {
      pass: playing,
      undo: playing,
      hint: playing,
      accept: marking,
      resume: marking,
      resign: !game.result,
    };
    for (const [name, node] of Object.entries(this.#buttons)) {
      const hidden = !(shown[name] ?? game.result);
      if (hidden && node === document.activeElement) this.view.board.node.focus({ preventScroll: true });
      node.hidden = hidden;
    }
    this.#buttons.resign.ariaDisabled = String(this.#awaitsHint);
    // `disabled` would drop the keyboard's focus.
    const hasMoved = game.moves.some(([color]) => color !== game.color);
    for (const name of ["pass", "undo", "hint"])
      this.#buttons[name].ariaDisabled = String(!(canMove && (name !== "undo" || hasMoved)));
    if (!latest) return null;
    return game.count
      ? { ownership: game.count.ownership, dead: game.count.dead }
      : { best: game.hint?.point ?? null };
  }
}

export function showPlay(main, _query, signal) {
  const error = html("p", { class: "error", role: "alert" });
  let ownGame = null;
  let form = null;
  let seat = null;
  let busy = false;
  let actionsSent = 0;

  function choose() {
    const back = () => {
      form = null;
      show(seat);
    };
    ownGame = null;
    rewriteAddress({ move: null });
    form = newGameForm(seat.choices, (terms) => act("start", terms), seat.game && back);
    form.append(error);
    main.replaceChildren(form);
    if (seat.game) form.elements.size.focus();
  }

  function show(latest) {
    if (signal.aborted) return;
    seat = latest;
    const { game } = seat;
    if (!game) return form || choose();
    if (form && game.result) return;
    if (ownGame?.id !== game.id) {
      form = null;
      ownGame = new OwnGame(game, act, error, choose);
      main.replaceChildren(html("h1", { class: "unseen" }, "Your game"), ownGame.view.node);
      ownGame.view.board.node.focus({ preventScroll: true });
    }
    ownGame.show(game);
  }

  async function act(action, body) {
    if (busy) return;
    busy = true;
    main.ariaBusy = "true";
    setText(error, "");
    try {
      show(await post(`seat/${action}`, body));
    } catch (failure) {
      setText(error, explain(failure));
    } finally {
      busy = false;
      actionsSent += 1;
      main.ariaBusy = null;
      refreshNow();
    }
  }

  main.replaceChildren();
  document.addEventListener("keydown", (event) => ownGame?.view.onKey(event), { signal });
  const refreshNow = repeat(
    async () => {
      const before = actionsSent;
      const latest = await get("seat").catch((failure) => {
        if (!seat && !signal.aborted) main.replaceChildren(html("p", { class: "empty" }, explain(failure)));
      });
      if (latest && !busy && actionsSent === before) show(latest); // else it may be older than what is on show
    },
    () => (ownGame?.awaitsBot ? 200 : 1500),
    signal,
  );
  return {
    onQuery() {
      ownGame?.view.readAddress();
      return true;
    },
  };
}
