// Cuts typed text into words, numbers and abbreviations, and says each.
import { isUpper, toAscii } from "characters";
import { lookUp } from "dictionary";
import { guess } from "guess";
import { encode, withS } from "phones";
import { either, inTurn, ofWord } from "ranking";
import { tables } from "tables";

const { ALSO_SPELLED, CAMEL_CASE, LONGEST_ABBREVIATION, NO_WORDS, SAYABLE, SIGNS, TOKEN } = tables.spelling;

/** The text's ranked `readings`, and the words of it that were `guessed`. */
export function pronounce(text) {
  const parts = [...toAscii(text).matchAll(RegExp(...TOKEN))].flatMap(ofToken);
  if (!parts.length) throw new Error(NO_WORDS);
  const guessed = [...new Set(parts.flatMap((part) => part.guessed ?? []))];
  return { readings: inTurn(parts.map((part) => part.readings)), guessed };
}

function ofToken({ 0: whole, index, input, groups: { sign, number, dollar, letters, word, s } }) {
  let parts;
  if (sign) {
    parts = [{ readings: known(SIGNS[sign]) }];
  } else if (number) {
    const ways = tables.numbers[number.toLowerCase()];
    if (!ways) throw new Error(`this page cannot read the number ${number}: write it in words`);
    const unit = dollar ? (number === "1" ? " dollar" : " dollars") : "";
    parts = [{ readings: either(ways.map((words) => known(words + unit))) }];
  } else if (letters || isSpelled(word, input.slice(0, index), input.slice(index + whole.length))) {
    parts = [{ readings: spelled((letters ?? word).replaceAll(".", "")) }];
  } else {
    parts = partsOf(word, !isUpper(input));
  }
  return s ? plural(parts) : parts;
}

function isSpelled(word, before, after) {
  const isJoined = /[\d&]/.test(before.slice(-1) + after.slice(0, 1));
  if (word.toLowerCase() === "a") return isJoined || /^\W*($|[a-z](?![\w'-]))/i.test(after);
  return (word.toLowerCase() === "am" && /\d\s*$/.test(before)) || (isJoined && /^[A-Z]{1,2}$/.test(word));
}

function partsOf(word, capitalsStandOut) {
  const [lower, humps] = [word.toLowerCase(), word.match(RegExp(...CAMEL_CASE)) ?? []];
  const each = (pieces) => pieces.flatMap((piece) => partsOf(piece, capitalsStandOut));
  const variants = lookUp(lower);
  if (variants.length) {
    const ways = [ofWord(variants), ...(isUpper(word) && ALSO_SPELLED.includes(lower) ? [spelled(word)] : [])];
    return [{ readings: either(capitalsStandOut ? ways.reverse() : ways) }];
  }
  if (word.includes("-")) return each(word.split("-"));
  if (lower.endsWith("'s") || /^[A-Z]{2,}s$/.test(word)) return plural(each([word.replace(/'?.$/, "")]));
  const isKnown = (hump) => isUpper(hump) || lookUp(hump.toLowerCase()).length;
  if (humps.length > 1 && humps.join("") === word && humps.every(isKnown)) return each(humps);
  return [{ readings: unknown(word, capitalsStandOut), guessed: word }];
}

function unknown(word, capitalsStandOut) {
  const letters = word.replaceAll("'", "").toLowerCase();
  if (!/[aeiouy]/.test(letters)) return spelled(letters);
  const guesses = guess(word.toLowerCase());
  const said = ofWord(guesses);
  if (said.length && letters.length > LONGEST_ABBREVIATION) return said;
  const isSayable = said.length && RegExp(`^(?:${SAYABLE[0]})$`).test(letters);
  if (!isSayable || (isUpper(word) && letters.length <= 3)) {
    return either([spelled(letters), ofWord(guesses.slice(0, 1))]);
  }
  return isUpper(word) && capitalsStandOut ? either([said, spelled(letters)]) : said;
}

function known(words) {
  return inTurn(words.split(" ").map((word) => ofWord(lookUp(word))));
}

function spelled(letters) {
  return [[[...letters.toLowerCase()].map((x) => (x === "a" ? encode(["EY"]) : lookUp(x)[0])).join(" "), 0]];
}

function plural(parts) {
  const last = parts.at(-1);
  return [...parts.slice(0, -1), { ...last, readings: last.readings.map(([codes, cost]) => [withS(codes), cost]) }];
}
