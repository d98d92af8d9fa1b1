/** `URL` and `URLSearchParams`. The `url` crate does the parsing and encoding. */

import { define, native } from "./native.js";

/** @param {unknown} value */
const string = (value) => `${value}`.toWellFormed();

/**
 * A URL's `searchParams` tells it of each change.
 * @type {WeakMap<URLSearchParams, (query: string) => void>}
 */
const observers = new WeakMap();
/** @type {(params: URLSearchParams, query: string) => void} */
let reload;

class URLSearchParams {
  /** @type {[string, string][]} */
  #pairs = [];

  static {
    reload = (params, query) => {
      params.#pairs = native.parseQuery(query.replace(/^\?/, ""));
    };
  }

  /** @param {any} [init] A query, pairs, or an object. */
  constructor(init) {
    if (init === null || typeof init !== "object") {
      reload(this, string(init ?? ""));
      return;
    }
    for (const pair of Symbol.iterator in init ? init : Object.entries(init)) {
      if (pair.length !== 2) {
        throw new TypeError("each pair must be [name, value]");
      }
      this.append(pair[0], pair[1]);
    }
  }

  /** @param {[string, string][]} pairs */
  #update(pairs) {
    this.#pairs = pairs;
    observers.get(this)?.(this.toString());
  }

  get size() {
    return this.#pairs.length;
  }

  /** @type {(name: unknown, value: unknown) => void} */
  append(name, value) {
    this.#pairs.push([string(name), string(value)]);
    this.#update(this.#pairs);
  }

  /** @type {(name: unknown, value?: unknown) => void} */
  delete(name, value) {
    const matches = matcher(name, value);
    this.#update(this.#pairs.filter((pair) => !matches(pair)));
  }

  /** @param {unknown} name */
  get(name) {
    return this.#pairs.find(matcher(name))?.[1] ?? null;
  }

  /** @param {unknown} name */
  getAll(name) {
    return this.#pairs.filter(matcher(name)).map(([, value]) => value);
  }

  /** @type {(name: unknown, value?: unknown) => boolean} */
  has(name, value) {
    return this.#pairs.some(matcher(name, value));
  }

  /** @type {(name: unknown, value: unknown) => void} */
  set(name, value) {
    const matches = matcher(name);
    const first = this.#pairs.find(matches);
    if (!first) {
      this.append(name, value);
      return;
    }
    first[1] = string(value);
    this.#update(this.#pairs.filter((pair) => pair === first || !matches(pair)));
  }

  sort() {
    this.#update(this.#pairs.sort(([a], [b]) => Number(a > b) - Number(a < b)));
  }

  /** @type {(visit: (value: string, name: string, all: this) => void, self?: unknown) => void} */
  forEach(visit, self) {
    for (const [name, value] of this) {
      visit.call(self, value, name, this);
    }
  }

  entries() {
    return this.#pairs.map((pair) => [...pair]).values();
  }

  keys() {
    return this.#pairs.map(([name]) => name).values();
  }

  values() {
    return this.#pairs.map(([, value]) => value).values();
  }

  [Symbol.iterator]() {
    return this.entries();
  }

  get [Symbol.toStringTag]() {
    return "URLSearchParams";
  }

  toString() {
    return this.#pairs.map((pair) => pair.map((part) => native.encodeQueryPart(part)).join("=")).join("&");
  }
}

/** @type {(name: unknown, value?: unknown) => (pair: [string, string]) => boolean} */
function matcher(name, value) {
  const [wantedName, wantedValue] = [string(name), string(value)];
  return (pair) => pair[0] === wantedName && (value === undefined || pair[1] === wantedValue);
}

/** @type {(input: unknown, base?: unknown) => string | undefined} */
function parse(input, base) {
  return native.parseUrl(string(input), base === undefined ? undefined : string(base));
}

const PARTS = "protocol username password host hostname port pathname search hash".split(" ");

class URL {
  #href = "";
  #params = new URLSearchParams();

  static {
    for (const part of PARTS) {
      Object.defineProperty(this.prototype, part, {
        get() {
          return native.urlPart(this.#href, part);
        },
        set(value) {
          this.href = native.withUrlPart(this.#href, part, string(value)) ?? this.#href;
        },
      });
    }
  }

  /**
   * @param {unknown} input
   * @param {unknown} [base]
   */
  constructor(input, base) {
    this.#become(input, base);
    observers.set(this.#params, (query) => {
      this.#href = native.withUrlPart(this.#href, "search", query) ?? this.#href;
    });
  }

  /** @type {(input: unknown, base?: unknown) => void} */
  #become(input, base) {
    const href = parse(input, base);
    if (href === undefined) {
      throw new TypeError(`Invalid URL: ${input}`);
    }
    this.#href = href;
    reload(this.#params, native.urlPart(href, "search"));
  }

  /** @type {(input: unknown, base?: unknown) => boolean} */
  static canParse(input, base) {
    return parse(input, base) !== undefined;
  }

  /** @type {(input: unknown, base?: unknown) => URL | null} */
  static parse(input, base) {
    return URL.canParse(input, base) ? new URL(input, base) : null;
  }

  get href() {
    return this.#href;
  }

  set href(value) {
    this.#become(value);
  }

  get origin() {
    return native.urlPart(this.#href, "origin");
  }

  get searchParams() {
    return this.#params;
  }

  get [Symbol.toStringTag]() {
    return "URL";
  }

  toString() {
    return this.#href;
  }

  toJSON() {
    return this.#href;
  }
}

define(globalThis, { URL, URLSearchParams });
