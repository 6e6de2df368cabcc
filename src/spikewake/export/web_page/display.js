// What the page shows beside its list: the models' words, the messages, the meters and the scope.
import { byId, element } from "elements";
import { wordText } from "heard";
import { Scope, SPAN_SECONDS } from "scope";
import { chartedModel, chosenThreshold } from "settings";
import { models } from "spikewake";
import { between, Trace } from "trace";

const LIT_SECONDS = 1.5;
const [REST_MS, LIVE_REST_MS] = [20, 50]; // a microphone may run for hours
const COMPACT = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

let wordElements;
let shown = { trace: new Trace(chartedModel()) };
let scope = new Scope(byId("scope"), chartedModel());
let preface = "";
let [stale, drawing] = [false, false];
describe();
new ResizeObserver(redraw).observe(byId("scope"));

/** Shows the end of a trace from the microphone. */
export function showLive(trace) {
  shown = { trace, live: true };
  redraw();
}

/** Keeps the picture, and blanks the meters. */
export function showStopped() {
  shown.live = false;
  redraw();
}

/** Shows a file's trace around the time `cursor`. */
export function showAt(trace, cursor) {
  shown = { trace, cursor };
  redraw();
}

export function clear() {
  showAt(new Trace(chartedModel()));
}

export function beginMessagesWith(text) {
  preface = text;
}

export function say(...parts) {
  byId("status").replaceChildren(...(preface ? [preface] : []), ...parts);
}

export function complain(...parts) {
  byId("error").replaceChildren(...parts);
}

export function describe() {
  for (const id of ["words", "facts", "credits"]) byId(id).replaceChildren();
  wordElements = describeWords();
  describeModels();
}

/** Returns an element for each word, which lights up when it is heard. */
function describeWords() {
  const words = new Map(models.flatMap((model) => model.words.map((word, n) => [word, model.languages[n]])));
  const hasLanguages = new Set(words.values()).size > 1;
  const elements = new Map();
  for (const [word, language] of words) {
    const text = wordText({ word, language });
    const tag = hasLanguages ? [" ", element("small", { title: "Language" }, language)] : [];
    elements.set(word, words.size > 1 ? element("li", {}, text, ...tag) : element("span", {}, "“", text, "”"));
  }
  document.title = `${words.size > 1 ? `${words.size} words` : models[0].words[0]} · spikewake`;
  byId("prompt").replaceChildren(words.size > 1 ? "Say one of these words" : "Say ");
  byId(words.size > 1 ? "words" : "prompt").append(...elements.values());
  return elements;
}

function describeModels() {
  for (const { name, parameters, sensitivities } of models) {
    const rates = Object.entries(sensitivities).filter(([, each]) => each.falseAcceptsPerHour !== null);
    const stated = rates.map(([level, each]) => `${each.falseAcceptsPerHour} at ${level}`).join(", ");
    const facts = ` has ${parameters.toLocaleString("en")} parameters.`;
    const setting = stated && ` In an hour of other speech, it is set to wake by mistake about this often: ${stated}.`;
    byId("facts").append(element("p", {}, element("bdi", {}, name), facts, setting));
  }
  const credits = new Set(models.flatMap((model) => model.credits));
  if (credits.size) byId("facts").append(element("p", {}, "The training audio came from:"));
  byId("credits").append(...[...credits].map((credit) => element("li", {}, credit)));
}

/** Rests after each picture, or on a slow device the pictures would crowd out the microphone's samples. */
export async function redraw() {
  stale = true;
  if (drawing) return;
  drawing = true;
  while (stale) {
    await new Promise(requestAnimationFrame);
    stale = false;
    draw(shown);
    await new Promise((rested) => setTimeout(rested, shown.live ? LIVE_REST_MS : REST_MS));
  }
  drawing = false;
}

function draw({ trace, cursor, live }) {
  if (scope.model !== trace.model) scope = new Scope(byId("scope"), trace.model);
  scope.setThreshold(trace.steps.length ? trace.threshold : chosenThreshold());
  if (cursor === undefined) {
    scope.draw(trace, trace.end - SPAN_SECONDS, trace.end);
    showMeters(live ? trace : new Trace(trace.model), trace.end);
  } else {
    const span = Math.min(SPAN_SECONDS, trace.end);
    const start = Math.max(0, Math.min(cursor - span / 2, trace.end - span));
    scope.draw(trace, start, start + span, cursor);
    showMeters(trace, cursor);
  }
}

function showMeters(trace, time) {
  const steps = between(trace.steps, time - 1, time);
  const latest = steps.at(-1);
  const seconds = latest?.time - (trace.steps[trace.steps.indexOf(steps[0]) - 1]?.time ?? 0);
  const rate = (field) => steps.reduce((sum, step) => sum + step[field], 0) / seconds;
  const state = latest ? (latest.asleep ? "Asleep" : "Awake") : "Off";
  byId("state").textContent = byId("state").dataset.state = state;
  byId("score").textContent = latest ? latest.score.toFixed(2) : "–";
  for (const field of ["spikes", "operations"]) byId(field).textContent = latest ? COMPACT.format(rate(field)) : "–";
  const heard = between(trace.steps, time - LIT_SECONDS, time).flatMap((step) => step.detections).at(-1);
  wordElements.forEach((item, word) => item.classList.toggle("lit", word === heard?.word));
}
