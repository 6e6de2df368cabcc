// The words on offer, each with its settings.
import { byId, element } from "./elements.js";
import { counted, made, rowsOf, saidAs } from "./parts.js";
import { ask, on } from "./service.js";
import { recordTake, samplesOf, trial } from "./trial.js";
import { edit } from "./typing.js";

const LONGEST_NAME = 50; // characters, of which 255 bytes always have room
const [showUsual, showRare] = ["usual", "rare"].map((id) => rowsOf(byId(id), (word) => word.key, wordRow));
let limits;

export function showWords(state) {
  const words = state.words.toSorted((a, b) => Boolean(b.phrase) - Boolean(a.phrase));
  limits = state.limits;
  showUsual(words.filter((word) => !word.rare));
  showRare(words.filter((word) => word.rare));
  byId("more").hidden = !words.some((word) => word.rare);
}

function wordRow(word) {
  const [{ key }, row, takes] = [word, made("word"), []];
  const trying = trial(() => ({ key }));
  const own = element("option", { value: "", disabled: "" });
  row.trying.append(trying.root);

  function show(latest) {
    word = latest;
    const notes = [
      word.phrase ? "typed here" : key.replaceAll("-", " ") !== word.word && key,
      word.sensitivity !== "medium" && `sensitivity ${word.sensitivity}`,
      word.takes && counted(word.takes, "take"),
      word.marks && `ignores ${counted(word.marks, "sound")}`,
    ];
    const setting = `${typeof word.sensitivity === "number" ? "threshold" : "sensitivity"}: ${word.sensitivity}`;
    row.word.textContent = word.word;
    row.note.textContent = notes.filter(Boolean).join(" · ");
    row.level.ariaLabel = `Sensitivity of ${word.word}`;
    row.more.ariaLabel = `Settings of ${word.word}`;
    row.said.replaceChildren(...saidAs(word.word, word.said));
    row.yaml.textContent = `- model: ${fileName(word.word)}\n  ${setting}`;
    row.typed.hidden = !word.phrase;
    own.textContent = `Score ${word.sensitivity}`;
    if (typeof word.sensitivity === "number") row.level.append(own);
    else own.remove();
    trying.end();
    showTakes();
  }

  /** A change that was refused leaves the word as it was, so its controls must go back. */
  function restore() {
    const level = typeof word.sensitivity === "number" ? "" : word.sensitivity;
    row.on.checked = word.enabled;
    if (row.level.value !== level) row.level.value = level;
  }

  function showTakes() {
    const [fewest] = limits.takes;
    const effect = word.said.length ? "suit its pronunciation to you" : "make it as sensitive as you need, up to one step";
    row.taught.textContent = takes.length
      ? `${counted(takes.length, "take")} so far${takes.length < fewest ? `, of at least ${fewest}` : ""}.`
      : word.takes
        ? `It has learned ${word.takes} takes${word.said.length || word.lowered ? "" : ", and needed no change to hear them"}.`
        : `Say it once in each of ${fewest} to 5 takes. They ${effect}, and are saved with the word.`;
    row.learn.textContent = `Learn ${takes.length} takes`;
    row.learn.hidden = takes.length < fewest;
    row.forget.hidden = !takes.length && !word.takes;
  }

  row.more.addEventListener("click", () => {
    row.panel.hidden = !row.panel.hidden;
    row.more.ariaExpanded = String(!row.panel.hidden);
    trying.end();
  });
  on(row.on, "change", () => ask("switch", { key, on: row.on.checked }).then(() => ""));
  on(row.level, "change", () => ask("sensitivity", { key, level: row.level.value }).then(() => ""));
  on(row.record, "click", async () => {
    takes.push(await recordTake(word));
    showTakes();
    return `Take ${takes.length} is recorded.`;
  });
  row.choose.addEventListener("click", () => row.files.click());
  on(row.files, "change", async () => {
    const files = [...row.files.files];
    row.files.value = "";
    takes.push(...(await Promise.all(files.map(samplesOf))));
    showTakes();
  });
  on(row.learn, "click", async () => {
    const given = takes.splice(0);
    row.record.focus();
    try {
      await ask("learn", { key, takes: await Promise.all(given.map(inBase64)) });
    } catch (fault) {
      takes.unshift(...given.filter((_, n) => !new RegExp(`\\btake ${n + 1}\\b`, "i").test(fault.message)));
      throw fault;
    } finally {
      showTakes();
    }
    return `“${word.word}” has learned ${given.length} takes.`;
  });
  on(row.forget, "click", async () => {
    row.record.focus();
    if (!takes.splice(0).length) await ask("forget", { key });
    showTakes();
  });
  on(row.download, "click", async () => {
    const href = URL.createObjectURL(await ask("download", { key }));
    element("a", { href, download: fileName(word.word) }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60000);
    return word.marks ? "A device does not ignore the sounds that you marked. Only this service does." : "";
  });
  row.edit.addEventListener("click", () => edit(word.phrase));
  on(row.remove, "click", async () => {
    if (!confirm(`Delete “${word.word}”, with its takes and the sounds that it ignores?`)) return "";
    await ask("remove", { key });
    return `“${word.word}” is deleted.`;
  });
  return { root: row.root, show, restore, end: trying.end };
}

function inBase64(samples) {
  const reader = new FileReader();
  reader.readAsDataURL(new Blob([samples]));
  return new Promise((resolve) => (reader.onload = () => resolve(reader.result.split(",")[1] ?? "")));
}

/** Only letters, digits and hyphens, so that it is neither a path nor hidden, and is plain text in YAML. */
function fileName(word) {
  const parts = word.match(/[\p{L}\p{M}\p{N}]+/gu) ?? ["word"];
  return `${[...parts.join("-")].slice(0, LONGEST_NAME).join("")}.model`;
}
