// Python's data, from typing_tables.py. A script here that has the name of one in spikewake/text takes the same steps.
import gzipped from "gzipped";
import { fromBase64 } from "spikewake";

function unpack(text) {
  return new Response(new Blob([fromBase64(text)]).stream().pipeThrough(new DecompressionStream("gzip")));
}

export const [tables, dictionary, weights] = await Promise.all([
  unpack(gzipped.tables).json(),
  unpack(gzipped.dictionary).text(),
  unpack(gzipped.weights).arrayBuffer(),
]);

/** Python's `str.format`, for one of its messages. */
export function format(message, fields) {
  return message.replace(/\{(\w+)(!r)?\}/g, (_, name, quoted) => (quoted ? `'${fields[name]}'` : fields[name]));
}
