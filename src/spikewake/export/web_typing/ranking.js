// The likeliest readings of a phrase, from those of its parts. Each is [pronunciation, cost], the cheapest first.
import { decode } from "phones";
import { tables } from "tables";

const { BLURRED, MERGED, MOST, OTHER_WORDS, SLIGHT, VARIANT } = tables.ranking;

export function ofWord(variants) {
  const blurred = variants.map((codes) => decode(codes).map((name) => BLURRED[name] ?? name).join());
  return best(variants.map((codes, n) => [codes, VARIANT * n + SLIGHT * (blurred.indexOf(blurred[n]) < n)]));
}

export function either(choices) {
  return best(choices.flatMap((choice, n) => choice.map(([reading, cost]) => [reading, cost + OTHER_WORDS * n])));
}

export function inTurn(parts) {
  let soFar = [["", 0]];
  for (const part of parts) {
    const pairs = soFar.flatMap(([head, cost]) => part.map(([tail, more]) => [head, tail, cost + more]));
    const merged = pairs
      .filter(([head, tail]) => /\S\S$/.test(head) && head.at(-1) === tail[0])
      .map(([head, tail, cost]) => [head.slice(0, -1), tail, cost + MERGED]);
    soFar = best([...pairs, ...merged].map(([head, tail, cost]) => [`${head} ${tail}`.trim(), cost]));
  }
  return soFar;
}

function best(candidates) {
  const sounds = candidates.sort((a, b) => a[1] - b[1]).map(([reading]) => reading.replaceAll(" ", ""));
  return candidates.filter((_, n) => sounds.indexOf(sounds[n]) === n).slice(0, MOST);
}
