// The page's templates, and lists whose rows stay in place, so that an update never takes the focus away.
import { byId, element } from "./elements.js";

/** A copy of a template: its `root`, and each element by its `data-part`. */
export function made(template) {
  const root = byId(template).content.firstElementChild.cloneNode(true);
  return { root, ...Object.fromEntries([...root.querySelectorAll("[data-part]")].map((x) => [x.dataset.part, x])) };
}

/** `make` gives a row's `root`, its `show`, which takes an item, and perhaps an `end`. */
export function rowsOf(list, keyOf, make) {
  const rows = new Map();
  return (items) => {
    const wanted = new Set(items.map(keyOf));
    for (const [key, row] of rows) {
      if (wanted.has(key)) continue;
      if (row.root.contains(document.activeElement)) list.closest("section").querySelector("h2").focus();
      row.end?.();
      row.root.remove();
      rows.delete(key);
    }
    items.forEach((item, place) => {
      if (!rows.has(keyOf(item))) rows.set(keyOf(item), make(item));
      const [row, text] = [rows.get(keyOf(item)), JSON.stringify(item)];
      if (row.shown !== text) row.show(item);
      row.shown = text;
      row.restore?.();
      if (list.children[place] !== row.root) list.insertBefore(row.root, list.children[place] ?? null);
    });
  };
}

export function saidAs(word, ways) {
  const each = ways.flatMap((way) => [" or ", element("code", {}, way)]).slice(1);
  return ways.length ? ["“", element("bdi", {}, word), "” is said ", ...each] : [];
}

export const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
