/** Locale formatting that is right, or else an error. QuickJS alone would ignore the locale. */

import { define, native } from "./native.js";

/** @typedef {string | string[] | undefined} Locales */
/** @typedef {Record<string, any>} Options */

/** How `en-US` writes each currency: its sign, and its fraction digits. */
const CURRENCIES = new Map([
  ["USD", { sign: "$", digits: 2 }],
  ["EUR", { sign: "€", digits: 2 }],
  ["GBP", { sign: "£", digits: 2 }],
  ["JPY", { sign: "¥", digits: 0 }],
]);
const FOR_NUMBERS = "use `toFixed(2)`, and add any sign or unit yourself";
const FOR_DATES = "use `toISOString()`, or `getUTCFullYear()`, `getUTCMonth()` and so on";

/**
 * @param {string} what
 * @param {string} instead
 */
function unavailable(what, instead) {
  return new RangeError(`${what} is unavailable: ${instead}`);
}

/** @param {Locales} locales */
function firstLocale(locales) {
  return String((Array.isArray(locales) ? locales[0] : locales) ?? "en-US");
}

/**
 * @param {Options} others
 * @param {string} instead
 */
function refuseOptions(others, instead) {
  const name = Object.keys(others).find((name) => others[name] !== undefined);
  if (name !== undefined) {
    throw unavailable(`the option \`${name}\``, instead);
  }
}

/**
 * @param {string} locale
 * @param {unknown} style
 * @param {unknown} currency
 */
function numberStyle(locale, style, currency) {
  if (style === "decimal") {
    return { before: "", after: "", scale: 0, fewest: 0, most: 3 };
  }
  const money = CURRENCIES.get(String(currency).toUpperCase());
  if (/^en(-US)?$/i.test(locale)) {
    if (style === "percent") {
      return { before: "", after: "%", scale: 2, fewest: 0, most: 0 };
    }
    if (style === "currency" && money) {
      return { before: money.sign, after: "", scale: 0, fewest: money.digits, most: money.digits };
    }
  }
  throw unavailable(`the style \`${style}\` ${currency ?? ""} for ${locale}`, FOR_NUMBERS);
}

/**
 * @param {Locales} [locales]
 * @param {Options} [options]
 */
function NumberFormat(locales, options = {}) {
  const { style = "decimal", currency, useGrouping, ...digitOptions } = options;
  const { minimumFractionDigits: least, maximumFractionDigits: limit, ...others } = digitOptions;
  refuseOptions(typeof useGrouping === "string" ? { useGrouping } : others, FOR_NUMBERS);
  const locale = firstLocale(locales);
  const { before, after, scale, fewest, most } = numberStyle(locale, style, currency);
  const fewestFractionDigits = Math.floor(least ?? Math.min(fewest, limit ?? fewest));
  const mostFractionDigits = Math.floor(limit ?? Math.max(most, fewestFractionDigits));
  const isInRange = fewestFractionDigits >= 0 && mostFractionDigits <= 100;
  if (!(isInRange && fewestFractionDigits <= mostFractionDigits)) {
    throw new RangeError("the number of fraction digits is out of range");
  }
  const grouping = useGrouping === undefined ? undefined : Boolean(useGrouping);
  const layout = { scale, fewestFractionDigits, mostFractionDigits, grouping };

  /** @param {unknown} value */
  const format = (value) => {
    const number = typeof value === "bigint" ? value : Number(value);
    if (typeof number === "number" && !Number.isFinite(number)) {
      throw unavailable(`formatting ${number}`, "check the value with `Number.isFinite` first");
    }
    const isDigits = typeof value === "string" && /^-?\d+(\.\d+)?$/.test(value);
    const digits = isDigits ? value : String(number).replace("+", "");
    const text = native.formatDecimal(Object.is(number, -0) ? "-0" : digits, locale, layout);
    return (text.startsWith("-") ? `-${before}${text.slice(1)}` : before + text) + after;
  };
  return { format };
}

/** @type {Map<string, (a: string, b: string) => number>} */
const collators = new Map();

/**
 * @param {Locales} [locales]
 * @param {Options} [options]
 */
function Collator(locales, options = {}) {
  const { sensitivity = "variant", numeric, caseFirst, ...others } = options;
  refuseOptions(others, "use `numeric`, `sensitivity` or `caseFirst`");
  const keywords = (caseFirst ? `-kf-${caseFirst}` : "") + (numeric ? "-kn" : "");
  const base = firstLocale(locales);
  const locale = base + (keywords && !base.includes("-u-") ? "-u" : "") + keywords;
  const key = `${locale} ${sensitivity}`;
  const compare = collators.get(key) ?? native.collator(locale, sensitivity);
  collators.set(key, compare);
  return { compare: (/** @type {unknown} */ a, /** @type {unknown} */ b) => compare(`${a}`, `${b}`) };
}

const compareByDefault = Collator().compare;

/** @param {"toLowerCase" | "toUpperCase"} method */
function changeCase(method) {
  /**
   * @this {string}
   * @param {Locales} [locales]
   */
  return function (locales) {
    // These are the languages with rules of their own.
    if (/^(az|el|hy|lt|tr)\b/i.test(firstLocale(locales))) {
      throw unavailable(`changing case for ${locales}`, `use \`${method}()\``);
    }
    return this[method]();
  };
}

define(String.prototype, {
  /**
   * @param {unknown} other
   * @param {Locales} [locales]
   * @param {Options} [options]
   */
  localeCompare(other, locales, options) {
    const isDefault = locales === undefined && options === undefined;
    return (isDefault ? compareByDefault : Collator(locales, options).compare)(this, other);
  },
  toLocaleLowerCase: changeCase("toLowerCase"),
  toLocaleUpperCase: changeCase("toUpperCase"),
});

for (const prototype of [Number.prototype, BigInt.prototype]) {
  define(prototype, {
    /**
     * @param {Locales} [locales]
     * @param {Options} [options]
     */
    toLocaleString(locales, options) {
      return NumberFormat(locales, options).format(this.valueOf());
    },
  });
}

for (const prototype of [Array.prototype, Object.getPrototypeOf(Uint8Array.prototype)]) {
  define(prototype, {
    /**
     * @this {Iterable<any>}
     * @param {unknown[]} args
     */
    toLocaleString(...args) {
      return Array.from(this, (item) => item?.toLocaleString(...args)).join();
    },
  });
}

/**
 * A `function`, so that it throws the same with `new` as without.
 * @param {string} name
 * @param {string} instead
 */
function refusal(name, instead) {
  return function () {
    throw unavailable(`\`${name}\``, instead);
  };
}

for (const name of ["toLocaleString", "toLocaleDateString", "toLocaleTimeString"]) {
  define(Date.prototype, { [name]: refusal(`Date.${name}`, FOR_DATES) });
}

const Intl = { NumberFormat, Collator, DateTimeFormat: refusal("Intl.DateTimeFormat", FOR_DATES) };
const MISSING = "DisplayNames DurationFormat ListFormat Locale PluralRules RelativeTimeFormat Segmenter";
for (const name of MISSING.split(" ")) {
  define(Intl, { [name]: refusal(`Intl.${name}`, "build the text with string methods") });
}
define(globalThis, { Intl });
