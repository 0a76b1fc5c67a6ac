// Each answer from the server lets a client test one password, whether or not it ever finishes.

/** @import { Table } from "./store.js" */

const ATTEMPTS = 10;
const PERIOD_MS = 20 * 60_000;
/** The most for which the suite's security is worked out. */
const LIFETIME_ATTEMPTS = 2 ** 20;
/** Each name takes room for good, so strangers must not be able to add them at any speed. */
const NEW_NAMES = 200;

/** @type {number[]} */
let newNames = [];

/**
 * Counts an attempt if the name has one left. Success gives nothing back, and nor does a restart.
 *
 * With a database, read and write in one transaction, or parallel requests will pass together.
 *
 * @param {Table<{ total: number, times: number[] }>} attempts
 * @param {string} name
 * @returns {number} 0 if the attempt may go ahead, or the seconds to wait, which may be `Infinity`.
 */
export function charge(attempts, name) {
  const now = Date.now();
  const { total, times } = attempts.get(name) ?? { total: 0, times: [] };
  if (total >= LIFETIME_ATTEMPTS) return Infinity;
  const recent = times.filter((time) => time > now - PERIOD_MS);
  if (recent.length >= ATTEMPTS) return secondsUntilRoom(recent, now);
  if (total === 0) {
    newNames = newNames.filter((time) => time > now - PERIOD_MS);
    if (newNames.length >= NEW_NAMES) return secondsUntilRoom(newNames, now);
    newNames.push(now);
  }
  attempts.set(name, { total: total + 1, times: [...recent, now] });
  return 0;
}

/**
 * @param {number[]} times
 * @param {number} now
 */
function secondsUntilRoom(times, now) {
  return Math.ceil((Math.min(...times) + PERIOD_MS - now) / 1000);
}
