// Asking the service, and telling the owner what came of it.
import { byId } from "./elements.js";

const MESSAGE_MS = 12000;
const UNREACHABLE = "The service does not answer. Is it still running?";
let onState, fading;
let [working, asked] = [0, 0];

/** Every address is relative, since Home Assistant shows the page under a path of its own. */
export async function ask(action, fields = {}) {
  const request = { method: "POST", headers: { "X-Spikewake": "1" }, body: JSON.stringify(fields) };
  const response = await fetch(`api/${action}`, request).catch(() => Promise.reject(new Error(UNREACHABLE)));
  if (response.ok) return response.headers.get("Content-Type").includes("json") ? response.json() : response.blob();
  const { error } = await response.json().catch(() => ({}));
  throw new Error(error ? sentence(error) : response.status === 413 ? "That is too much audio." : UNREACHABLE);
}

/** Python's messages are written for a terminal. */
export const sentence = (message) => `${message[0].toUpperCase()}${message.slice(1).replaceAll("`", "")}.`;

export function tell(status, error = "") {
  [byId("status").textContent, byId("error").textContent] = [status, error];
  clearTimeout(fading);
  if (status) fading = setTimeout(() => tell(""), MESSAGE_MS);
}

/** Runs `work` at each event, and shows what it returns or throws. A busy button is not disabled, to keep the focus. */
export function on(control, event, work) {
  control.addEventListener(event, async (happened) => {
    if (event === "submit") happened.preventDefault();
    if (event !== "change" && control.ariaBusy) return;
    control.ariaBusy = "true";
    [working, asked] = [working + 1, asked + 1];
    tell("");
    try {
      const message = await work();
      if (message) tell(message);
    } catch (fault) {
      tell("", fault.message);
    }
    working--;
    await refresh();
    control.ariaBusy = null;
  });
}

/** A state from before the end of a change would undo it on the page. */
async function refresh() {
  const number = ++asked;
  try {
    const state = await ask("state");
    if (byId("error").textContent === UNREACHABLE) tell("");
    if (number === asked && !working) onState(state);
  } catch (fault) {
    if (byId("error").textContent !== fault.message) tell("", fault.message);
  }
}

export async function follow(show) {
  onState = show;
  tell("");
  for (;;) {
    if (!document.hidden && !working) await refresh();
    await new Promise((resolve) => setTimeout(resolve, 1000));
  }
}
