// Typed text as ASCII, or the reason why it cannot be said.
import { format, tables } from "tables";

const { ASCII, CANNOT_SAY, LONGEST_TEXT, NOT_ENGLISH, TOO_LONG } = tables.characters;

export function toAscii(text) {
  checkLength(text);
  return text.replace(/./gsu, (typed) => {
    if (typed in ASCII) return ASCII[typed];
    throw new Error(format(/[\p{L}\p{M}\p{N}]/u.test(typed) ? NOT_ENGLISH : CANNOT_SAY, { typed }));
  });
}

export function checkLength(text, what = "text", most = LONGEST_TEXT) {
  const { length } = [...text];
  if (length > most) throw new Error(format(TOO_LONG, { what, length, most }));
}

// As Python's `str.isupper` and `str.split`.
export const isUpper = (text) => text === text.toUpperCase() && text !== text.toLowerCase();
export const split = (text) => text.match(/\P{White_Space}+/gu) ?? [];
