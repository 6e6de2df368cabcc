// The network that reads a word from its last letter to its first.
import { tables, weights } from "tables";

const { BEAM, HISTORY, LETTERS, REACH } = tables.network;

let at = new Uint8Array(weights).indexOf("\n".charCodeAt(0)) + 1;
const { sounds, shapes } = JSON.parse(new TextDecoder().decode(weights.slice(0, at)));
const [letterVectors, soundVectors, ...layers] = shapes.map(([rows, columns]) => {
  const scales = new Float32Array(weights.slice(at, (at += 4 * rows)));
  const values = new Float32Array(new Int8Array(weights.slice(at, (at += rows * columns))));
  return Array.from(scales, (scale, row) => values.subarray(row * columns, (row + 1) * columns).map((x) => scale * x));
});

/** A map of the likeliest to their probabilities, in falling order. */
export function readings(word) {
  const edge = " ".repeat(REACH);
  const letters = [...(edge + word + edge)].map((letter) => letterVectors[LETTERS.indexOf(letter)]);
  let beam = [{ path: Array(HISTORY).fill(0), score: 0 }];
  for (let place = word.length - 1; place >= 0; place--) {
    const longer = beam.flatMap(({ path, score }) => {
      const history = path.slice(0, HISTORY).map((sound) => soundVectors[sound]);
      const input = [...letters.slice(place, place + 2 * REACH + 1), ...history].flatMap((vector) => [...vector]);
      return logChances(input).map((more, sound) => ({ path: [sound, ...path], score: score + more }));
    });
    beam = longer.sort((a, b) => b.score - a.score).slice(0, BEAM);
  }
  const found = new Map();
  for (const { path, score } of beam) {
    const codes = path.map((sound) => sounds[sound]).join("");
    if (codes) found.set(codes, (found.get(codes) ?? 0) + Math.exp(score));
  }
  return new Map([...found].sort((a, b) => b[1] - a[1]));
}

function logChances(input) {
  let x = Float32Array.from(input);
  for (const layer of layers.slice(0, -1)) x = x.map((own, row) => own + Math.max(affine(layer[row], x), 0));
  const logits = layers.at(-1).map((row) => affine(row, x));
  const total = Math.log(logits.reduce((sum, logit) => sum + Math.exp(logit), 0));
  return logits.map((logit) => logit - total);
}

function affine(row, x) {
  let sum = row[x.length];
  for (let n = 0; n < x.length; n++) sum += row[n] * x[n];
  return sum;
}
