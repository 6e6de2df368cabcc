// The form in which a word is typed.
import { byId, element } from "./elements.js";
import { saidAs } from "./parts.js";
import { ask, on, sentence } from "./service.js";
import { trial } from "./trial.js";

const PAUSE_MS = 350;
const [form, phrase, say, ignored, said] = ["typing", "phrase", "say", "ignored", "said"].map(byId);
const trying = trial(typed);
let [waiting, asked] = [0, 0];

function typed() {
  if (!phrase.value.trim()) throw new Error("Type a phrase first.");
  const others = ignored.value.split(",").map((text) => text.trim());
  return { text: phrase.value, say: say.value, ignored: others.filter(Boolean) };
}

async function pronunciation() {
  if (!phrase.value.trim()) return [];
  try {
    const { word, said: ways, guessed, warnings } = await ask("pronounce", typed());
    const lack = `The dictionary lacks ${guessed.join(", ")}. If the guess is wrong, correct its sound.`;
    return [
      element("p", {}, ...saidAs(word, ways)),
      element("p", { class: "quiet" }, ...(guessed.length ? [lack] : [])),
      ...warnings.map((warning) => element("p", { class: "warning" }, sentence(warning))),
    ];
  } catch (fault) {
    return [element("p", { class: "warning" }, fault.message)];
  }
}

function changed() {
  const number = ++asked;
  trying.end();
  clearTimeout(waiting);
  waiting = setTimeout(async () => {
    const lines = await pronunciation();
    if (number === asked) said.replaceChildren(...lines);
  }, PAUSE_MS);
}

/** Puts a saved word back into the form. */
export function edit(saved) {
  [phrase.value, say.value, ignored.value] = [saved.text, saved.say, saved.ignored.join(", ")];
  byId("corrections").open = true;
  say.focus();
  changed();
}

form.append(trying.root);
phrase.addEventListener("input", () => (say.value = "")); // it was the last phrase's sound
for (const field of [phrase, say, ignored]) field.addEventListener("input", changed);
on(form, "submit", async () => {
  const fields = typed();
  await ask("save", fields);
  form.reset();
  said.replaceChildren();
  changed();
  return `“${fields.text.trim()}” is saved. Choose it in Home Assistant, under Settings → Voice assistants.`;
});
