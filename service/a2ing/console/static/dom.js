// Building the page. Text only ever enters it as text nodes.

export const $ = (id) => document.getElementById(id);

export function el(tagAndClasses, properties, ...children) {
  const [tag, ...classes] = tagAndClasses.split(".");
  const element = Object.assign(document.createElement(tag), properties);
  element.classList.add(...classes);
  element.append(...children.flat().filter(Boolean));
  return element;
}

const drawn = new WeakMap();

// Redraws only when `data` has changed, which keeps selections, focus and clicks intact.
export function redraw(container, data, build) {
  const signature = JSON.stringify(data);
  if (drawn.get(container) === signature) return false;
  drawn.set(container, signature);
  container.replaceChildren(...[build()].flat().filter(Boolean));
  return true;
}

let noticeTimer;

export function notify(text) {
  Object.assign($("notice"), { textContent: text, hidden: false });
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => ($("notice").hidden = true), 6000);
}

export const plural = (count, noun) =>
  `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
export const percent = (share) => `${Math.round(100 * share)}%`;

export function ago(seconds) {
  const minutes = Math.floor((Date.now() / 1000 - seconds) / 60);
  if (minutes < 1) return "just now";
  if (minutes < 60) return `${minutes} min ago`;
  return minutes < 48 * 60
    ? `${Math.floor(minutes / 60)} h ago`
    : `${Math.floor(minutes / 1440)} days ago`;
}
