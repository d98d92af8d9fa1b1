/** `TextEncoder` and `TextDecoder`, for UTF-8. */

import { define, native } from "./native.js";

class TextEncoder {
  encoding = "utf-8";

  encode(text = "") {
    return new Uint8Array(native.encodeUtf8(String(text).toWellFormed()));
  }
}

class TextDecoder {
  encoding = "utf-8";

  constructor(label = "utf-8", { fatal = false, ignoreBOM = false } = {}) {
    if (!/^\s*utf-?8\s*$/i.test(label)) {
      throw new RangeError(`the encoding ${label} is unavailable: only UTF-8 is`);
    }
    this.fatal = Boolean(fatal);
    this.ignoreBOM = Boolean(ignoreBOM);
  }

  /** @param {ArrayBuffer | ArrayBufferView} input */
  decode(input = new ArrayBuffer(0), { stream = false } = {}) {
    if (stream) {
      throw new RangeError("`stream` is unavailable: join the chunks, and decode them once");
    }
    if (!ArrayBuffer.isView(input) && !(input instanceof ArrayBuffer)) {
      throw new TypeError("`decode` takes a Uint8Array or an ArrayBuffer");
    }
    const bytes = ArrayBuffer.isView(input)
      ? new Uint8Array(input.buffer, input.byteOffset, input.byteLength)
      : new Uint8Array(input);
    const text = native.decodeUtf8(Array.from(bytes), this.fatal);
    if (text === undefined) {
      throw new TypeError("the bytes are not valid UTF-8");
    }
    return !this.ignoreBOM && text.startsWith("\ufeff") ? text.slice(1) : text;
  }
}

define(globalThis, { TextEncoder, TextDecoder });
