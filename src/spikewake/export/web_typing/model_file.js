// A typed phrase's model file: the blank one that Python wrote, with chains and a card put in.
import { namesByWord, plainLetters } from "phones";
import { blankFile } from "spikewake";
import { tables } from "tables";

const [SIZE_AT, CHECKSUM_AT, BODY_AT] = [8, 12, 16];
const CRC_STEPS = Int32Array.from({ length: 256 }, (_, crc) => {
  for (let bit = 0; bit < 8; bit++) crc = (crc >>> 1) ^ (crc & 1 && 0xedb88320);
  return crc;
});
// As Python's `round` and `json` write it.
const TENTHS = { minimumFractionDigits: 1, maximumFractionDigits: 1, roundingMode: "halfEven", useGrouping: false };
const { card: BLANK_CARD, cardAt, chainsAt, countAt } = tables.trunk;
const blank = joined(blankFile);

/** Takes what `typedPhrase` gives. */
export function modelFile(typed) {
  const [{ chains }, card] = [typed, new TextEncoder().encode(cardOf(typed))];
  const parts = [
    blank.subarray(0, chainsAt),
    Int16Array.from(chains.flatMap(({ phones, offsetQ8 }) => [0, phones.length, offsetQ8])),
    Uint8Array.from(chains.flatMap(({ phones }) => phones)),
    blank.subarray(chainsAt, cardAt),
    Int32Array.of(card.length),
    card,
  ];
  const file = joined(parts.flatMap((part) => [part, new Uint8Array(-part.byteLength & 3)]));
  const fields = new DataView(file.buffer);
  fields.setInt32(countAt, chains.length, true);
  fields.setInt32(SIZE_AT, file.length, true);
  fields.setInt32(CHECKSUM_AT, crc32(file.subarray(BODY_AT)), true);
  return file;
}

function cardOf({ phrase, chains, guessed, strength }) {
  const [name, ways] = [JSON.stringify(phrase), chains.map((chain) => chain.pronunciation)];
  const spelled = (way) => namesByWord(way).map((names) => names.join(" ")).join(", ");
  const figures = [
    `"pronunciations":{${name}:${JSON.stringify(ways.map(plainLetters))}}`,
    `"phones":{${name}:"${ways.map(spelled).join(" | ")}"}`,
    ...(guessed.length ? [`"guessed":${JSON.stringify(guessed)}`] : []),
    `"strengths":{${name}:${strength.toLocaleString("en", TENTHS)}}`,
  ];
  return BLANK_CARD.replace(/("\{phrase\}")|"\{figures\}":0/g, (_, isPhrase) => (isPhrase ? name : figures.join()));
}

function joined(parts) {
  const bytes = new Uint8Array(parts.reduce((sum, part) => sum + part.byteLength, 0));
  let at = 0;
  for (const { buffer, byteOffset, byteLength } of parts) {
    bytes.set(new Uint8Array(buffer, byteOffset, byteLength), at);
    at += byteLength;
  }
  return bytes;
}

function crc32(bytes) {
  let crc = -1;
  for (let n = 0; n < bytes.length; n++) crc = CRC_STEPS[(crc ^ bytes[n]) & 255] ^ (crc >>> 8);
  return ~crc;
}
