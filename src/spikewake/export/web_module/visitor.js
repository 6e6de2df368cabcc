// The model of a visitor's phrase. Only the copy of the module in a page with typing has this part.
import { files, models, numberedWords, piecesOf, words } from "detector";
import packed from "packed";

/** The pieces of a typed model with no chains. */
export const blankFile = piecesOf(packed.blank.file);

/** Adds it to `models`, in place of the last such one. No detector from before may be used again. */
export function setVisitorsModel(phrase, bytes) {
  const model = { ...packed.blank.model, words: [phrase] };
  const old = models.findIndex(({ name }) => name === model.name);
  const place = old < 0 ? models.length : old;
  [models[place], files[place]] = [model, [bytes]];
  words.splice(0, words.length, ...numberedWords());
  return model;
}
