// A word's phones are a string of the data files' codes, and a pronunciation is such words with spaces between.
import { tables } from "tables";

const { ENGLISH, FIRST_CODE, HISSING, PLAIN, VOICELESS } = tables.phones;

export const encode = (names) => String.fromCharCode(...names.map((name) => FIRST_CODE + ENGLISH.indexOf(name)));
export const decode = (codes) => [...codes].map((code) => ENGLISH[code.charCodeAt(0) - FIRST_CODE]);
export const namesByWord = (pronunciation) => pronunciation.split(" ").map(decode);

export function withS(codes) {
  const [last] = decode(codes.at(-1));
  return codes + encode(HISSING.includes(last) ? ["IH", "Z"] : [VOICELESS.includes(last) ? "S" : "Z"]);
}

export function plainLetters(pronunciation) {
  const letters = namesByWord(pronunciation).map((names) => names.map((name) => PLAIN[name]).join("-")).join(" ");
  return letters.includes("-") ? letters : `${letters}-`;
}
