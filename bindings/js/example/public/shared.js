// What the browser and the server both run.

export const MAX_NAME_CHARACTERS = 64;

/**
 * The one spelling of a name. It enters the keys, so this rule can never change.
 * @param {string} typed
 * @returns {string}
 */
export function canonicalName(typed) {
  return typed.toLowerCase().normalize("NFC").trim();
}

/**
 * A short name for a session key, from which the key cannot be worked out.
 * @param {string} sessionKey
 * @returns {Promise<string>}
 */
export async function fingerprint(sessionKey) {
  const labelled = new TextEncoder().encode(`fingerprint ${sessionKey}`);
  const digest = new DataView(await crypto.subtle.digest("SHA-256", labelled));
  return [0, 2, 4, 6].map((at) => digest.getUint16(at).toString(16).padStart(4, "0")).join(" ");
}
