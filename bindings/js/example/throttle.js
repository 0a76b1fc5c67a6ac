// Each answer from the server lets a client test one password, whether or not it ever finishes.

/** @import { Table } from "./store.js" */

const ATTEMPTS = 10;
const PERIOD_MS = 20 * 60_000;
/** The most for which the suite's security is worked out. */
const LIFETIME_ATTEMPTS = 2 ** 20;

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
  if (recent.length >= ATTEMPTS) return Math.ceil((Math.min(...recent) + PERIOD_MS - now) / 1000);
  attempts.set(name, { total: total + 1, times: [...recent, now] });
  return 0;
}
