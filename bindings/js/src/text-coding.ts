// What wasm-bindgen's script uses of two classes that jsdom lacks.

import { utf8fromStringLoose, utf8toString } from "@exodus/bytes/utf8.js";

export class TextEncoder {
  encode = utf8fromStringLoose;
}

export class TextDecoder {
  decode(bytes = new Uint8Array()): string {
    return utf8toString(bytes);
  }
}
