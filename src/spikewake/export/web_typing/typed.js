// From a typed phrase to its chains, as spikewake/model/typed.py goes for one phrase.
import { checkLength, split } from "characters";
import { namesByWord } from "phones";
import { readSay } from "say";
import { pronounce } from "spelling";
import { format, tables } from "tables";

const { ENDS_WORD, FEWEST_PHONES, LESS_LIKELY_Q8, LONGEST_CHAIN, MOST_WAYS } = tables.typed;
const { REFUSAL, USELESS, WARNING, WEAK } = tables.typed;
const { names, worthQ8 } = tables.trunk;

/** Throws an error whose message is for the visitor. `spelling` is as for `--say`, or empty. */
export function typedPhrase(text, spelling) {
  const phrase = split(text).join(" ").normalize();
  if (!phrase || /[\p{Cc}\p{Cs}]/u.test(phrase)) throw new Error("type a phrase, in plain text");
  checkLength(phrase);
  const { readings, guessed = [] } = spelling.trim() ? { readings: readSay(spelling) } : pronounce(phrase);
  const chains = readings.slice(0, MOST_WAYS).map(([pronunciation], n) => {
    return { pronunciation, phones: numbered(pronunciation), offsetQ8: n ? LESS_LIKELY_Q8 : 0 };
  });
  const longest = Math.max(...chains.map(({ phones }) => phones.length));
  if (longest > LONGEST_CHAIN) throw new Error(`"${phrase}" has ${longest} sounds, and the most is ${LONGEST_CHAIN}`);
  const strength = Math.max(...chains.map(({ phones, offsetQ8 }) => worthQ8Of(phones) + offsetQ8)) / 256;
  if (longest < FEWEST_PHONES || strength < USELESS) throw new Error(format(REFUSAL, { phrase }));
  return { phrase, chains, guessed, strength, warning: strength < WEAK ? format(WARNING, { phrase }) : "" };
}

function numbered(pronunciation) {
  const number = (name, n, word) => 1 + names.indexOf(name) + ENDS_WORD * (n === word.length - 1);
  return namesByWord(pronunciation).flatMap((word) => word.map(number));
}

function worthQ8Of(phones) {
  const path = [0, ...phones.map((phone) => phone % ENDS_WORD), 0];
  return path.slice(1).reduce((sum, next, n) => sum + worthQ8[path[n]][next], 0);
}
