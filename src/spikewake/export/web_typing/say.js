// What `--say` takes: CMU phones, plain letters or another spelling.
import { checkLength, isUpper, split } from "characters";
import { encode } from "phones";
import { inTurn, ofWord } from "ranking";
import { pronounce } from "spelling";
import { format, tables } from "tables";

const { ENGLISH, PLAIN, VOWELS } = tables.phones;
const { LONGEST_SAY, SLIP } = tables.say;
const LETTERS = ENGLISH.map((name) => PLAIN[name]);

/** Its ranked readings. */
export function readSay(spelling) {
  checkLength(spelling, "pronunciation", LONGEST_SAY);
  const phones = !spelling.includes("-") && cmuPhones(spelling);
  if (phones) return [[phones, 0]];
  const words = split(spelling);
  const plain = words.map(plainWord);
  const isPlain = (word, n) => plain[n] && word.includes("-");
  if (!words.some(isPlain)) return pronounce(spelling.toLowerCase()).readings;
  if (plain.every(Boolean)) return [[plain.join(" "), 0]];
  return inTurn(words.map((word, n) => (isPlain(word, n) ? ofWord([plain[n]]) : pronounce(word).readings)));
}

function cmuPhones(spelling) {
  const words = spelling.toUpperCase().replace(/(?<=[AEIOU][A-Z])[012]\b/g, "").split(/[/|,]/).map(split);
  const isSpelling = !isUpper(spelling) && split(spelling.toLowerCase()).every((piece) => LETTERS.includes(piece));
  if (isSpelling || !words.flat().some((name) => VOWELS.includes(name))) return "";
  return allIn(words.flat(), ENGLISH, "the CMU phones") ? words.map(encode).filter(Boolean).join(" ") : "";
}

function plainWord(word) {
  const pieces = word.toLowerCase().replace(/-$/, "").split("-");
  return allIn(pieces, LETTERS, "the plain letters") ? encode(pieces.map((x) => ENGLISH[LETTERS.indexOf(x)])) : "";
}

function allIn(pieces, known, name) {
  const wrong = pieces.filter((piece) => !known.includes(piece));
  const consonants = pieces.filter((piece) => piece.length === 1 && piece !== "a" && known.includes(piece));
  if (wrong.length && consonants.length >= 2 && pieces.length > 3 * wrong.length) {
    throw new Error(format(SLIP, { wrong: wrong[0], name, known: known.join(" ") }));
  }
  return !wrong.length;
}
