// Each answer from the server lets a client test one password, whether or not it ever finishes.
import { Refusal } from "./refusal.js";

/** @import { Table } from "./store.js" */

const ATTEMPTS = 10;
const PERIOD_MS = 20 * 60_000;
/** The most for which the suite's security is worked out. */
const LIFETIME_ATTEMPTS = 2 ** 20;
/** Each name takes room for good, so strangers must not be able to add them at any speed. */
const NEW_NAMES = 200;

const NAME_THROTTLED =
  `This name has had its ${ATTEMPTS} attempts in ${PERIOD_MS / 60_000} minutes. ` +
  "Every login counts, even with the right password, and so does registering.";
const SITE_THROTTLED = "Too many new names have come to this site just now. Yours is not at fault.";

/** @type {number[]} */
let newNames = [];

/**
 * Counts an attempt, or throws a `Refusal`. Success gives nothing back, and nor does a restart.
 *
 * With a database, read and write in one transaction, or parallel requests will pass together.
 *
 * @param {Table<{ total: number, times: number[] }>} attempts
 * @param {string} name
 * @returns {void}
 */
export function charge(attempts, name) {
  const now = Date.now();
  const { total, times } = attempts.get(name) ?? { total: 0, times: [] };
  if (total >= LIFETIME_ATTEMPTS) {
    throw new Refusal(403, "This name has used up all of its attempts. Waiting will not help.");
  }
  const recent = times.filter((time) => time > now - PERIOD_MS);
  if (recent.length >= ATTEMPTS) throw untilRoom(NAME_THROTTLED, recent, now);
  if (total === 0) {
    newNames = newNames.filter((time) => time > now - PERIOD_MS);
    if (newNames.length >= NEW_NAMES) throw untilRoom(SITE_THROTTLED, newNames, now);
    newNames.push(now);
  }
  attempts.set(name, { total: total + 1, times: [...recent, now] });
}

/**
 * @param {string} message
 * @param {number[]} times
 * @param {number} now
 */
function untilRoom(message, times, now) {
  const seconds = Math.ceil((Math.min(...times) + PERIOD_MS - now) / 1000);
  return new Refusal(429, message, { "Retry-After": String(seconds) });
}
