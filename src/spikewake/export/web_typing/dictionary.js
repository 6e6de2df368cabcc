// The CMU Pronouncing Dictionary, searched as text.
import { dictionary } from "tables";

const lines = `\n${dictionary}`;

export function lookUp(word) {
  const start = lines.indexOf(`\n${word} `);
  return start < 0 ? [] : lines.slice(start, lines.indexOf("\n", start + 1)).split(" ").slice(1);
}
