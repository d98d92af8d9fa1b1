// Files through `wasi:filesystem`. Only the built plugin imports this.

// @ts-expect-error: the toolchain provides it.
import { getDirectories } from "wasi:filesystem/preopens@0.2.0";
import { ToolError } from "./registry.js";

const CHUNK_BYTES = 1 << 20;

/** @param {string} path */
export const read = (path) =>
  withFile(path, {}, { read: true }, (file) => {
    const chunks = [];
    let length = 0;
    for (let ended = false; !ended; ) {
      const [chunk, atEnd] = file.read(BigInt(CHUNK_BYTES), BigInt(length));
      chunks.push({ chunk, offset: length });
      length += chunk.length;
      ended = atEnd;
    }
    const bytes = new Uint8Array(length);
    for (const { chunk, offset } of chunks) bytes.set(chunk, offset);
    return bytes;
  });

/**
 * @param {string} path
 * @param {Uint8Array} bytes
 */
export const write = (path, bytes) =>
  withFile(path, { create: true, truncate: true }, { write: true }, (file) => {
    for (let done = 0; done < bytes.length; ) {
      done += Number(file.write(bytes.slice(done, done + CHUNK_BYTES), BigInt(done)));
    }
  });

/** @param {string} path */
export const list = (path) =>
  withFile(path, { directory: true }, { read: true }, (folder) => {
    const [entries, names] = [folder.readDirectory(), /** @type {string[]} */ ([])];
    for (let entry; (entry = entries.readDirectoryEntry()); ) names.push(entry.name);
    close(entries);
    return names;
  });

/**
 * @template Result
 * @param {string} path
 * @param {object} openFlags
 * @param {object} accessFlags
 * @param {(file: any) => Result} use
 */
function withFile(path, openFlags, accessFlags, use) {
  const [folder, inside] = locate(path);
  let file;
  try {
    file = folder.openAt({ symlinkFollow: true }, inside, openFlags, accessFlags);
    return use(file);
  } catch (/** @type {any} */ error) {
    if (!error.payload) throw error;
    throw new ToolError(`${path}: ${error.payload === "no-entry" ? "not found" : error.payload}`);
  } finally {
    if (file) close(file);
  }
}

/**
 * A call may hold only so many handles, and the collector would release them too late.
 * @param {any} resource
 */
const close = (resource) => resource[Symbol.dispose ?? Symbol.for("dispose")]();

/** @type {{ folder: any, prefix: string }[] | undefined} */
let granted;

/**
 * The innermost granted folder that holds `path`, and the rest of the path.
 * @param {string} path
 * @returns {[any, string]}
 */
function locate(path) {
  granted ??= /** @type {[any, string][]} */ (getDirectories())
    .map(([folder, at]) => ({ folder, prefix: at === "." ? "" : at.replace(/\/?$/, "/") }))
    .sort((a, b) => b.prefix.length - a.prefix.length);
  const found = granted.find(({ prefix }) => `${path}/`.startsWith(prefix));
  if (!found) throw new ToolError(`${path} is not in a folder that this plugin is granted`);
  return [found.folder, path.slice(found.prefix.length) || "."];
}
