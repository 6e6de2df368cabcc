// The list of what was heard: a group for each file and for each spell of the microphone, the newest first.
import { byId, element } from "elements";
import { clockText } from "lanes";
import { chosenThreshold, sensitivityText } from "settings";
import { models } from "spikewake";

const MOST_IN_A_GROUP = 1000;
const list = byId("heard");

export class Group {
  #summary = element("small", {});
  #items = element("ol", {});

  /** All of a group is heard at one threshold, which it names once another is chosen. */
  constructor(title, threshold) {
    const earlier = element("small", { "data-threshold": threshold, hidden: "" }, ` ${sensitivityText(threshold)}`);
    const heading = element("h3", {}, element("bdi", {}, title), " ", this.#summary, earlier);
    [this.element, this.threshold] = [element("div", {}, heading, this.#items), threshold];
  }

  summarise(text) {
    this.#summary.textContent = text;
  }

  warn(message) {
    this.#items.before(element("p", { class: "flaw" }, message));
  }

  addLive(detection) {
    if (!this.element.isConnected) this.#items.replaceChildren(); // the list was cleared
    showOnTop([this]);
    this.#items.prepend(itemFor(detection));
    this.#items.children[MOST_IN_A_GROUP]?.remove();
  }

  /** `onPlay` gets a detection and its button. */
  addAll(detections, channelCount, onPlay) {
    for (const detection of detections.slice(0, MOST_IN_A_GROUP)) {
      const item = itemFor(detection, channelCount > 1 ? channelsText(detection.channels) : "");
      const button = element("button", { "data-when": clockText(detection.time, 2) });
      showPlaying(button, false);
      button.addEventListener("click", () => onPlay(detection, button));
      item.append(button);
      this.#items.append(item);
    }
  }
}

export function showOnTop(groups) {
  for (const group of [...groups].reverse()) list.prepend(group.element);
  list.scrollTop = 0;
  markSensitivities();
}

export function markSensitivities() {
  const chosen = String(chosenThreshold());
  for (const label of list.querySelectorAll("[data-threshold]")) label.hidden = label.dataset.threshold === chosen;
}

export function clearHeard() {
  list.replaceChildren();
}

export function showPlaying(button, playing) {
  button.textContent = playing ? "Stop" : "Play";
  button.setAttribute("aria-label", `${button.textContent} the word at ${button.dataset.when}`);
}

export function wordText({ word, language }) {
  return element("bdi", { lang: language }, word);
}

function itemFor(detection, where = "") {
  const words = models.flatMap((model) => model.words);
  const isAmbiguous = words.indexOf(detection.word) !== words.lastIndexOf(detection.word);
  const notes = [`score ${detection.score.toFixed(2)}`, where, isAmbiguous && detection.model].filter(Boolean);
  const language = element("small", { title: "Language" }, detection.language);
  const time = element("span", {}, clockText(detection.time, 2));
  return element("li", {}, wordText(detection), language, time, ...notes.map((note) => element("small", {}, note)));
}

function channelsText(channels) {
  const numbers = channels.map((channel) => channel + 1).sort((a, b) => a - b);
  return `channel${numbers.length > 1 ? "s" : ""} ${numbers.join(", ")}`;
}
