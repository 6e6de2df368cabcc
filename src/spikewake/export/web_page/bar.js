// On a phone the messages lie over the foot of the page, in a bar whose height follows its text.

const bar = document.querySelector(".messages");
let lastTop = innerHeight;

new ResizeObserver(() => {
  const { top, height } = bar.getBoundingClientRect();
  document.documentElement.style.setProperty("--bar-height", `${height}px`);
  const focused = document.activeElement;
  const place = focused.getBoundingClientRect();
  // A control that the visitor has scrolled away from must not pull the page back.
  const isNewlyCovered = place.bottom > top && place.bottom <= lastTop;
  if (isNewlyCovered && getComputedStyle(bar).position === "fixed") focused.scrollIntoView({ block: "nearest" });
  lastTop = top;
}).observe(bar);
