// The PRF itself, through the service.

import { addon, type Client, type Evaluated, orThrow } from "./passwords-addon.js";
import * as check from "./passwords-arguments.js";

export interface EvaluateOptions {
  /** The tag's key, as `dmoprf server public-key` prints it. If left out, the pinned one. */
  publicKey?: string | undefined;
  /** The PRF key, in place of the folder's. */
  keyId?: string | undefined;
  /** Asks for no proof, so that the server can give wrong outputs and learn from what follows. */
  unverified?: boolean | undefined;
  /** Takes the number of inputs that are done. If it throws, the call rejects once it is over. */
  onProgress?: ((done: number) => void) | undefined;
}

export async function evaluate(
  client: Client,
  tag: unknown,
  inputs: unknown,
  options: EvaluateOptions,
): Promise<Evaluated> {
  const { onProgress, ...trust } = check.named("options", options, {
    publicKey: check.optional(check.text),
    keyId: check.optional(check.text),
    unverified: check.flag,
    onProgress: check.optional(check.callback<(done: number) => void>()),
  });
  // An exception that reached the addon would end the process.
  const thrown: unknown[] = [];
  const report = (done: number): void => {
    try {
      if (thrown.length === 0) onProgress?.(done);
    } catch (error) {
      thrown.push(error);
    }
  };
  const [name, list] = [check.typed("tag", tag), check.list("inputs", inputs, check.typed)];
  const evaluated = orThrow(await addon().evaluate(client, name, list, trust, report));
  if (evaluated.warning) process.emitWarning(evaluated.warning, "DmoprfWarning");
  if (thrown.length > 0) throw thrown[0];
  return evaluated;
}
