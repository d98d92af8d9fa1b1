/** Gives `src/sort.rs` the sorts that call a comparison for every item. */

import { define, native } from "./native.js";

const { includes, sort, toSorted } = Array.prototype;

/**
 * @param {unknown} items
 * @param {unknown} compare
 */
const comparesAll = (items, compare) =>
  typeof compare === "function" && native.isArray(items) && !includes.call(items, undefined);

define(Array.prototype, {
  /**
   * @this {unknown[]}
   * @param {(a: unknown, b: unknown) => number} compare
   */
  sort(compare) {
    return comparesAll(this, compare) ? native.sortBy(this, compare) : sort.call(this, compare);
  },

  /**
   * @this {unknown[]}
   * @param {(a: unknown, b: unknown) => number} compare
   */
  toSorted(compare) {
    return comparesAll(this, compare) ? native.sortBy([...this], compare) : toSorted.call(this, compare);
  },
});
