// Makes the engine fail where it would give another answer than Node does, in silence.

/**
 * Each method, and how many arguments it takes before a locale.
 * @type {[any, string, number][]}
 */
const BY_LOCALE = [
  [Number.prototype, "toLocaleString", 0],
  [BigInt.prototype, "toLocaleString", 0],
  [Date.prototype, "toLocaleString", 0],
  [Date.prototype, "toLocaleDateString", 0],
  [Date.prototype, "toLocaleTimeString", 0],
  [String.prototype, "localeCompare", 1],
];

for (const [prototype, name, before] of BY_LOCALE) {
  const plain = prototype[name];
  prototype[name] = function (/** @type {unknown[]} */ ...args) {
    if (args.slice(before).every((it) => it === undefined)) return plain.apply(this, args);
    throw new TypeError(`a plugin has no locales or time zones, so \`${name}\` takes neither`);
  };
}

const unfollowed = globalThis.fetch;

globalThis.fetch = async (resource, options) => {
  const response = await unfollowed(resource, options);
  const location = [301, 302, 303, 307, 308].includes(response.status) && response.headers.get("location");
  const mode = options?.redirect ?? (resource instanceof Request && resource.redirect);
  if (!location || mode === "manual") return response;
  throw new TypeError(`the request is redirected to ${location}: fetch that, or pass redirect: "manual"`);
};
