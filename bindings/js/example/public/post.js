// One request to the server, and what each way of failing means to the user.

const DOWN = "The server is down or out of reach. Try again in a moment.";

/**
 * Answers that are not the server's own, and so come from a proxy in front of it.
 * @type {Record<number, string>}
 */
const FROM_PROXY = {
  413: "A proxy in front of the server refused the message as too large. Waiting will not help: ask the site’s operator to allow 128 KiB.",
  429: "A proxy in front of the server has had too many requests, perhaps from your network.",
  502: DOWN,
  503: DOWN,
  504: DOWN,
};

/**
 * @param {string} route
 * @param {Record<string, string>} body
 * @param {() => void} arrived Called once the server has shown that it got the message.
 * @returns {Promise<{ ticket: string, message: string }>}
 */
export async function post(route, body, arrived) {
  const response = await fetch(route, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
    signal: AbortSignal.timeout(60_000),
  }).catch(() => Promise.reject(new Error(DOWN)));
  const answer = await response.json().catch(() => undefined);
  if (response.ok && answer) {
    arrived();
    return answer;
  }
  if (typeof answer?.problem === "string") {
    arrived();
    throw new Error(answer.problem + whenToRetry(response));
  }
  const strange = `The answer, with status ${response.status}, is not the server’s. Reload the page.`;
  const problem = FROM_PROXY[response.status] ?? strange;
  throw new Error(response.status === 429 ? problem + whenToRetry(response) : problem);
}

/**
 * @param {Response} response
 * @returns {string}
 */
function whenToRetry({ status, headers }) {
  if (status !== 429) return "";
  const seconds = Number(headers.get("Retry-After"));
  if (!(seconds > 0 && Number.isFinite(seconds))) return " Try again later.";
  const words = new Intl.RelativeTimeFormat("en");
  const when =
    seconds < 60
      ? words.format(seconds, "second")
      : words.format(Math.ceil(seconds / 60), "minute");
  return ` Try again ${when}.`;
}
