// Stands in for your database: a private folder with a file for each value. It serves one process.
import { createHash } from "node:crypto";
import {
  closeSync,
  existsSync,
  fsyncSync,
  linkSync,
  mkdirSync,
  openSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";

/** @template Value */
export class Table {
  #folder;

  /** @param {string} folder */
  constructor(folder) {
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    this.#folder = folder;
  }

  /** @returns {boolean} */
  isEmpty() {
    return !readdirSync(this.#folder).some((file) => file.endsWith(".json"));
  }

  /**
   * @param {string} key
   * @returns {boolean}
   */
  has(key) {
    return existsSync(this.#file(key));
  }

  /**
   * @param {string} key
   * @returns {Value | undefined}
   */
  get(key) {
    return this.has(key) ? JSON.parse(readFileSync(this.#file(key), "utf8")) : undefined;
  }

  /**
   * @param {string} key
   * @param {Value} value
   */
  set(key, value) {
    renameSync(this.#draft(value), this.#file(key));
    this.#commit();
  }

  /**
   * Like an INSERT under a unique index, it never replaces a value.
   * @param {string} key
   * @param {Value} value
   * @returns {boolean} Whether the key was free.
   */
  insert(key, value) {
    const draft = this.#draft(value);
    try {
      linkSync(draft, this.#file(key));
      this.#commit();
      return true;
    } catch (error) {
      if (/** @type {NodeJS.ErrnoException} */ (error).code === "EEXIST") return false;
      throw error;
    } finally {
      rmSync(draft);
    }
  }

  /** A new name outlasts a power cut only once its folder is on disk. Windows cannot open one. */
  #commit() {
    if (process.platform === "win32") return;
    const folder = openSync(this.#folder, "r");
    try {
      fsyncSync(folder);
    } finally {
      closeSync(folder);
    }
  }

  /**
   * A hash keeps users' text out of paths.
   * @param {string} key
   */
  #file(key) {
    return join(this.#folder, `${createHash("sha256").update(key).digest("hex")}.json`);
  }

  /**
   * A file takes its name only once it is whole, so a crash leaves the old value or the new.
   * @param {Value} value
   */
  #draft(value) {
    const draft = join(this.#folder, `${crypto.randomUUID()}.draft`);
    writeFileSync(draft, JSON.stringify(value), { mode: 0o600, flush: true });
    return draft;
  }
}
