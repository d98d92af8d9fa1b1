/** Gives `src/sort.rs` the sorts that call a comparison for every item. */

import "./locale.js";
import { define, native } from "./native.js";

const { includes, sort, toSorted } = Array.prototype;
const { toString } = Function.prototype;
const { localeCompare } = String.prototype;

/**
 * @param {unknown} items
 * @param {unknown} compare
 */
const comparesAll = (items, compare) =>
  typeof compare === "function" && native.isArray(items) && !includes.call(items, undefined);

/**
 * @param {unknown[]} items
 * @param {(a: unknown, b: unknown) => number} compare
 */
function sortBy(items, compare) {
  const meansWhatItSays = String.prototype.localeCompare === localeCompare;
  return native.sortBy(items, compare, meansWhatItSays ? toString.call(compare) : undefined);
}

define(Array.prototype, {
  /**
   * @this {unknown[]}
   * @param {(a: unknown, b: unknown) => number} compare
   */
  sort(compare) {
    return comparesAll(this, compare) ? sortBy(this, compare) : sort.call(this, compare);
  },

  /**
   * @this {unknown[]}
   * @param {(a: unknown, b: unknown) => number} compare
   */
  toSorted(compare) {
    return comparesAll(this, compare) ? sortBy([...this], compare) : toSorted.call(this, compare);
  },
});
