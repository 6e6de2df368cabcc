// The form in which a visitor types a phrase, corrects its sound and saves its model.
import { byId, element } from "elements";
import { hearWith } from "main";
import { modelFile } from "model_file";
import { plainLetters } from "phones";
import { setVisitorsModel } from "spikewake";
import { tables } from "tables";
import { typedPhrase } from "typed";

const LONGEST_NAME = 50; // characters, of which 255 bytes always have room
const [form, phraseField, sayField, saveButton, refusal] = ["typing", "phrase", "say", "save", "refusal"].map(byId);
const download = element("a", {});

function use(typed) {
  const file = modelFile(typed);
  hearWith(setVisitorsModel(typed.phrase, file));
  URL.revokeObjectURL(download.href);
  download.href = URL.createObjectURL(new Blob([file], { type: "application/octet-stream" }));
  download.download = fileName(typed.phrase);
  saveButton.replaceChildren("Save ", element("bdi", {}, download.download));
  saveButton.hidden = false;
  describe(typed);
}

function describe({ phrase, chains, guessed, warning }) {
  const ways = chains.flatMap(({ pronunciation }) => [" or ", element("code", {}, plainLetters(pronunciation))]);
  const lack = `The dictionary lacks ${guessed.join(", ")}. If the guess is wrong, spell it as it sounds.`;
  byId("said").replaceChildren(
    element("p", {}, "“", element("bdi", {}, phrase), "” is said ", ...ways.slice(1)),
    element("p", { class: "quiet" }, guessed.length ? lack : ""),
    element("p", { class: "warning" }, sentence(warning)),
  );
}

/** Only letters, digits and hyphens, so that it is neither a path nor hidden. */
function fileName(phrase) {
  const words = phrase.match(/[\p{L}\p{M}\p{N}]+/gu) ?? ["phrase"];
  return `${[...words.join("-")].slice(0, LONGEST_NAME).join("")}.model`;
}

/** Python's messages are written for a terminal. */
function sentence(message) {
  return message && `${message[0].toUpperCase()}${message.slice(1).replace(/`(spikewake \w+)`$/, "“$1”")}.`;
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  refusal.textContent = "";
  try {
    use(typedPhrase(phraseField.value, sayField.value));
  } catch (fault) {
    refusal.textContent = sentence(fault.message);
  }
});
phraseField.addEventListener("input", () => (sayField.value = "")); // it was the last phrase's sound
saveButton.addEventListener("click", () => download.click());
byId("credits").after(
  element("p", {}, "Pronunciations come from the CMU Pronouncing Dictionary:"),
  element("p", { id: "licence" }, tables.licence),
);
byId("use").disabled = false;
