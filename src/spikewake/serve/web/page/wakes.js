// The recent wakes, and what can be done about each.
import { byId } from "./elements.js";
import { made, rowsOf } from "./parts.js";
import { ask, on } from "./service.js";

const AT_FIRST = 10;
const WHEN = new Intl.DateTimeFormat([], { month: "short", day: "numeric", hour: "numeric", minute: "2-digit", second: "2-digit" });
const [keep, older, deleteAll] = ["keep", "older", "delete-all"].map(byId);
const showRows = rowsOf(byId("wakes"), (wake) => wake.id, wakeRow);
const player = new Audio();
let most = AT_FIRST;

export function showWakes({ wakes, keeps, alwaysKeeps, fault, limits }) {
  const extent = `the 3 seconds before each of the last ${limits.wakes} wakes, for up to ${limits.days} days`;
  [keep.checked, keep.disabled] = [keeps, alwaysKeeps];
  byId("keeping").textContent = keeps
    ? `It keeps ${extent}. A sound that you mark stays until you undo that.`
    : `Turn this on to hear what woke it, and to mark mistakes. It would keep ${extent}.`;
  if (byId("keep-fault").textContent !== fault) byId("keep-fault").textContent = fault;
  showRows(wakes.slice(0, most));
  byId("no-wakes").hidden = wakes.length > 0;
  older.hidden = wakes.length <= most;
  deleteAll.hidden = wakes.every((wake) => wake.marked);
}

function wakeRow(wake) {
  const [{ id }, row] = [wake, made("wake")];

  function show(latest) {
    wake = latest;
    const when = WHEN.format(1000 * wake.time);
    row.word.textContent = wake.word;
    row.tag.textContent = wake.marked ? "not the word" : wake.ignored ? "ignored" : "";
    row.facts.textContent = `${when} · score ${wake.score.toFixed(2)} · ${wake.client}`;
    row.buttons.ariaLabel = `${wake.word}, ${when}`;
    row.mark.textContent = wake.marked ? "Undo" : "That was not the word";
    row.play.hidden = row.mark.hidden = !wake.kept;
    row.delete.hidden = wake.marked;
  }

  on(row.play, "click", async () => {
    const clip = await ask("clip", { id });
    URL.revokeObjectURL(player.src);
    player.src = URL.createObjectURL(new Blob([clip], { type: "audio/wav" }));
    player.onplaying = () => row.play.classList.add("live");
    player.onended = player.onemptied = () => document.querySelector("#wakes .live")?.classList.remove("live");
    await player.play();
  });
  on(row.mark, "click", async () => {
    const { marked, word } = wake;
    await ask(marked ? "undo" : "mark", { id });
    return marked ? `That sound can wake “${word}” again.` : `“${word}” will ignore that sound when it comes again.`;
  });
  on(row.delete, "click", () => ask("delete", { id }).then(() => "Deleted."));
  return { root: row.root, show };
}

on(keep, "change", () => ask("keep", { on: keep.checked }).then(() => ""));
on(older, "click", () => {
  most = Infinity;
  byId("wakes").lastElementChild.querySelector("button:not([hidden])").focus();
});
on(deleteAll, "click", async () => {
  if (!confirm("Delete these wakes and their audio? The sounds that you marked stay.")) return "";
  await ask("clear");
  byId("wakes-title").focus();
  return "Deleted.";
});
