// Which names the server takes. A new one must pass SASLprep (RFC 4013) unchanged, and have no blank
// character. That rules out invisible and direction characters, and all that came after Unicode 3.2,
// such as most emoji. It does not tell a Cyrillic letter from a Latin one that looks the same.
import saslprep from "@mongodb-js/saslprep";

import { canonicalName, MAX_NAME_CHARACTERS } from "./public/shared.js";
import { Refusal } from "./refusal.js";

/** What SASLprep allows although it shows as nothing: fillers, blank Braille and a second space. */
const BLANK = /[\p{Default_Ignorable_Code_Point}\u2800]| {2}/u;

/**
 * For a login. It leaves out the profile, so that a stricter one locks out nobody who has registered.
 * @param {string} name
 * @returns {void}
 */
export function checkName(name) {
  const fits = name !== "" && [...name].length <= MAX_NAME_CHARACTERS;
  if (!fits || name !== canonicalName(name) || /[\p{Control}\p{Surrogate}]/u.test(name)) {
    throw new Refusal(
      400,
      `A name takes 1 to ${MAX_NAME_CHARACTERS} characters, in lower case and without spaces around them.`,
    );
  }
}

/**
 * For a registration: the name must be one that SASLprep, the profile of RFC 4013, leaves as it is.
 * @param {string} name
 * @returns {void}
 */
export function checkNewName(name) {
  checkName(name);
  const plain = prepare(name);
  if (!plain || BLANK.test(plain)) {
    throw new Refusal(
      400,
      "A name cannot have invisible characters, mixed directions of writing, emoji or rare symbols. Choose another.",
    );
  }
  if (plain !== name) {
    throw new Refusal(
      400,
      "That name has invisible characters, or special forms of letters. Type it afresh in plain ones.",
    );
  }
}

/**
 * @param {string} name
 * @returns {string | undefined}
 */
function prepare(name) {
  try {
    return saslprep(name);
  } catch {
    return undefined;
  }
}
