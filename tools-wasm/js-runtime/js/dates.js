/** Makes invalid the texts that QuickJS alone would read as some other date. */

import { define } from "./native.js";

/** A month or a day of zero, as in MySQL's empty date; or a quarter. */
const NO_DATE = /^\s*(\d{4}-(00|\d\d-00)\b|Q\d)/;

/** @param {unknown} value */
const isNoDate = (value) => typeof value === "string" && NO_DATE.test(value);

const { parse } = Date;
const Checked = new Proxy(Date, {
  construct: (target, args, kind) =>
    Reflect.construct(target, args.length === 1 && isNoDate(args[0]) ? [NaN] : args, kind),
});

define(Date, {
  /** @param {string} text */
  parse: (text) => (isNoDate(text) ? NaN : parse(text)),
});
define(Date.prototype, { constructor: Checked });
define(globalThis, { Date: Checked });
