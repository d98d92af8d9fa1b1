/** The functions that `src/native.rs` provides. Programs cannot reach them. */

/**
 * @typedef {object} DecimalOptions
 * @property {number} scale The power of ten to multiply by.
 * @property {number} fewestFractionDigits
 * @property {number} mostFractionDigits
 * @property {boolean | undefined} grouping
 */

/**
 * @type {{
 *   askForCall(tool: string, json: string): void,
 *   end(threw: boolean): void,
 *   setTimer(id: number, milliseconds: number): void,
 *   clearTimer(id: number): void,
 *   writeLine(text: string): void,
 *   toolNames(): string[],
 *   random(): number,
 *   numbersWouldChange(json: string): boolean,
 *   plainJson(value: unknown, prototype: object): string | undefined,
 *   isArray(value: unknown): boolean,
 *   sortBy<T>(items: T[], compare: (a: T, b: T) => number, source: string | undefined): T[],
 *   formatDecimal(digits: string, locale: string, options: DecimalOptions): string,
 *   collator(locale: string, sensitivity: string): (a: string, b: string) => number,
 *   parseUrl(input: string, base: string | undefined): string | undefined,
 *   urlPart(href: string, part: string): string,
 *   withUrlPart(href: string, part: string, value: string): string | undefined,
 *   parseQuery(query: string): [string, string][],
 *   encodeQueryPart(text: string): string,
 *   encodeUtf8(text: string): number[],
 *   decodeUtf8(bytes: number[], fatal: boolean): string | undefined,
 * }}
 */
export const native = Reflect.get(globalThis, "native");
Reflect.deleteProperty(globalThis, "native");

/**
 * Adds members as built-ins have them: out of sight of `for…in`.
 * @param {object} target
 * @param {object} members
 */
export function define(target, members) {
  for (const [name, value] of Object.entries(members)) {
    Object.defineProperty(target, name, { value, writable: true, configurable: true });
  }
}

/**
 * The built-in kind of a value, such as `Object`, `Map` or `Uint8Array`.
 * @param {unknown} value
 */
export function kindOf(value) {
  return Object.prototype.toString.call(value).slice("[object ".length, -1);
}
