import { Refusal } from "./refusal.js";

const LIFETIME_MS = 2 * 60_000;

/**
 * Keeps what the server must remember between two requests, for one use and a short time.
 * @template State
 */
export class Tickets {
  /** @type {Map<string, State>} */
  #states = new Map();

  /**
   * @param {State} state
   * @returns {string}
   */
  issue(state) {
    const ticket = crypto.randomUUID();
    this.#states.set(ticket, state);
    setTimeout(() => this.#states.delete(ticket), LIFETIME_MS).unref();
    return ticket;
  }

  /**
   * @param {string} ticket
   * @returns {State}
   */
  redeem(ticket) {
    const state = this.#states.get(ticket);
    this.#states.delete(ticket);
    if (state === undefined) throw new Refusal(410, "That attempt has expired. Try again.");
    return state;
  }
}
