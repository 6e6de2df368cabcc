// All that the page shows: the model's words, the meters, the scope and the detections.
import { byId, element } from "elements";
import { clockText } from "lanes";
import { between, model } from "runtime";
import { Scope, SPAN_SECONDS } from "scope";
import settings from "settings";

const LIT_SECONDS = 1.5;
const REST_MS = 20;
const MAX_LISTED = 1000;
const COMPACT = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const NOTHING = { frames: [], steps: [], end: 0 };

const scope = new Scope(byId("scope"));
const wordElements = describeModel();
let shown = { stream: NOTHING };
let [stale, drawing] = [false, false];
new ResizeObserver(redraw).observe(byId("scope"));

/** Shows the end of a stream from the microphone. */
export function showLive(stream) {
  shown = { stream, live: true };
  redraw();
}

/** Keeps the picture, and blanks the meters. */
export function showStopped() {
  shown.live = false;
  redraw();
}

/** Shows a file's stream around the time `cursor`. */
export function showAt(stream, cursor) {
  shown = { stream, cursor };
  redraw();
}

export function clear() {
  byId("heard").replaceChildren();
  showAt(NOTHING);
}

/** Adds a detection to the list, with a button that calls `play` if there is one. */
export function list({ word, time, score }, play) {
  const when = clockText(time, 2);
  const item = element("li", {}, wordText(word), languageText(word), element("span", {}, when));
  item.append(element("small", {}, `score ${score.toFixed(2)}`));
  if (play) {
    const button = element("button", { "aria-label": `Play the word at ${when}` }, "Play");
    button.addEventListener("click", play);
    item.append(button);
  }
  const heard = byId("heard");
  heard[play ? "append" : "prepend"](item);
  heard.children[MAX_LISTED]?.remove();
}

export function say(...parts) {
  byId("status").replaceChildren(...parts);
}

export function complain(message) {
  byId("error").textContent = message;
}

export function wordText(word) {
  return element("bdi", { lang: settings.languages[word] }, settings.words[word]);
}

function languageText(word) {
  return element("small", { title: "Language" }, settings.languages[word]);
}

/** Returns an element for each word, which lights up when it is heard. */
function describeModel() {
  const { words, languages, credits, parameters } = settings;
  const size = `${parameters.toLocaleString("en")} parameters in ${Math.ceil(model.length / 1000)} kB.`;
  document.title = `${words.length === 1 ? words[0] : `${words.length} words`} · spikewake`;
  byId("facts").textContent = credits.length ? `${size} It learned from:` : size;
  byId("credits").append(...credits.map((credit) => element("li", {}, credit)));
  if (words.length === 1) {
    const word = element("span", {}, "“", wordText(0), "”");
    byId("prompt").replaceChildren("Say ", word);
    return [word];
  }
  const tag = (word) => (new Set(languages).size > 1 ? [" ", languageText(word)] : []);
  const chips = words.map((_, word) => element("li", {}, wordText(word), ...tag(word)));
  byId("prompt").textContent = "Say one of these words";
  byId("words").append(...chips);
  return chips;
}

/** Rests after each picture, or on a slow device the pictures would crowd out the microphone's samples. */
async function redraw() {
  stale = true;
  if (drawing) return;
  drawing = true;
  while (stale) {
    await new Promise(requestAnimationFrame);
    stale = false;
    draw(shown);
    await new Promise((rested) => setTimeout(rested, REST_MS));
  }
  drawing = false;
}

function draw({ stream, cursor, live }) {
  if (cursor === undefined) {
    scope.draw(stream, stream.end - SPAN_SECONDS, stream.end);
    showMeters(live ? stream : NOTHING, stream.end);
  } else {
    const span = Math.min(SPAN_SECONDS, stream.end);
    const start = Math.max(0, Math.min(cursor - span / 2, stream.end - span));
    scope.draw(stream, start, start + span, cursor);
    showMeters(stream, cursor);
  }
}

function showMeters(stream, time) {
  const steps = between(stream.steps, time - 1, time);
  const latest = steps.at(-1);
  const rate = (field) => steps.reduce((sum, step) => sum + step[field], 0) / (steps.length * settings.stepSeconds);
  const state = latest ? (latest.asleep ? "Asleep" : "Awake") : "Off";
  byId("state").textContent = byId("state").dataset.state = state;
  byId("score").textContent = latest ? latest.score.toFixed(2) : "–";
  for (const field of ["spikes", "operations"]) byId(field).textContent = latest ? COMPACT.format(rate(field)) : "–";
  const heard = between(stream.steps, time - LIT_SECONDS, time).findLast((step) => step.fired);
  wordElements.forEach((item, word) => item.classList.toggle("lit", word === heard?.word));
}
