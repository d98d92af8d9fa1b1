/** `structuredClone`. */

import { LongDecimal } from "./json.js";
import { define, kindOf } from "./native.js";

const ERRORS = [EvalError, RangeError, ReferenceError, SyntaxError, TypeError, URIError];

/**
 * A copy of all but the members, which may lead back to it.
 * @param {any} value
 * @param {(member: unknown) => any} clone
 */
function shell(value, clone) {
  const kind = kindOf(value);
  if (ArrayBuffer.isView(value)) {
    const { buffer, byteOffset, length, byteLength } = Object(value);
    return new (Reflect.get(globalThis, kind))(clone(buffer), byteOffset, length ?? byteLength);
  }
  switch (kind) {
    case "Object":
      return {};
    case "Array":
      return Object.assign([], { length: value.length });
    case "Map":
      return new Map();
    case "Set":
      return new Set();
    case "Date":
      return new Date(value.getTime());
    case "RegExp":
      return new RegExp(value.source, value.flags);
    case "ArrayBuffer":
      return value.slice(0);
    case "Boolean":
    case "String":
    case "Number":
    case "BigInt":
      return value instanceof LongDecimal ? value : Object(value.valueOf());
    case "Error":
      return new (ERRORS.find(({ name }) => name === value.name) ?? Error)(value.message);
    default:
      throw new DOMException(`a ${kind} cannot be cloned`, "DataCloneError");
  }
}

/** @param {unknown} original */
function structuredClone(original) {
  /** @type {Map<unknown, unknown>} */
  const copies = new Map();

  /** @param {any} value */
  function clone(value) {
    if (Object(value) !== value && typeof value !== "symbol") {
      return value;
    }
    if (copies.has(value)) {
      return copies.get(value);
    }
    const copy = shell(value, clone);
    copies.set(value, copy);
    if (copy instanceof Map) {
      for (const [key, member] of value) {
        copy.set(clone(key), clone(member));
      }
    } else if (copy instanceof Set) {
      for (const member of value) {
        copy.add(clone(member));
      }
    } else if (copy instanceof Error) {
      define(copy, { stack: value.stack, ...("cause" in value && { cause: clone(value.cause) }) });
    } else if (Array.isArray(copy) || kindOf(copy) === "Object") {
      // Defined rather than assigned, so that a key named `__proto__` stays a key.
      for (const key of Object.keys(value)) {
        const plain = { writable: true, enumerable: true, configurable: true };
        Object.defineProperty(copy, key, { value: clone(value[key]), ...plain });
      }
    }
    return copy;
  }

  return clone(original);
}

define(globalThis, { structuredClone });
