// How a word that the dictionary lacks may be said.
import { lookUp } from "dictionary";
import { readings } from "letters_to_sounds";
import { tables } from "tables";

const { CLOSE, COMPOUND_BONUS, MOST, SHORTEST_PART } = tables.guess;

export function guess(word) {
  const chances = readings(word);
  for (const codes of new Set(compounds(word))) chances.set(codes, (chances.get(codes) ?? 0) + COMPOUND_BONUS);
  const best = [...chances].sort((a, b) => b[1] - a[1]).slice(0, MOST);
  return best.filter(([, chance]) => chance >= CLOSE * best[0][1]).map(([codes]) => codes);
}

function* compounds(word) {
  for (let cut = SHORTEST_PART; cut <= word.length - SHORTEST_PART; cut++) {
    const [[head], [tail]] = [word.slice(0, cut), word.slice(cut)].map(lookUp);
    if (head && tail) yield head + tail.slice(head.at(-1) === tail[0] ? 1 : 0);
  }
}
