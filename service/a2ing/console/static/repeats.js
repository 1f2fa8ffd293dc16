// The second half of a double click, a double tap or a bouncing key would act on whatever the first
// half brought up, before anyone has seen it. It is dropped here, for every control at once.

const DOUBLE_CLICK_MS = 450;
const DOUBLE_CLICK_PIXELS = 24;
const DOUBLE_KEY_MS = 200;

let lastClick = null;

addEventListener(
  "click",
  (event) => {
    if (!event.detail) return; // made by the keyboard or a screen reader
    const { clientX: x, clientY: y, timeStamp } = event;
    const isNear = lastClick && Math.hypot(x - lastClick.x, y - lastClick.y) < DOUBLE_CLICK_PIXELS;
    // The system's own interval may be longer than ours, and it then counts the click as second.
    if (isNear && (timeStamp - lastClick.timeStamp < DOUBLE_CLICK_MS || event.detail === 2)) {
      event.preventDefault();
      event.stopPropagation();
      return;
    }
    const acts = event.target.closest("button:not([data-repeats]), [role=option]");
    lastClick = acts ? { x, y, timeStamp } : null;
  },
  { capture: true },
);

let lastKey = null;
const repeated = new WeakSet();

export const isRepeat = (event) => repeated.has(event);

addEventListener(
  "keydown",
  (event) => {
    const { key, timeStamp } = event;
    if (["Control", "Meta", "Shift"].includes(key)) return;
    if (event.repeat || (key === lastKey?.key && timeStamp - lastKey.timeStamp < DOUBLE_KEY_MS)) {
      repeated.add(event);
      const presses = ["Enter", " "].includes(key);
      if (presses && event.target.matches("button:not([data-repeats])")) event.preventDefault();
    } else lastKey = { key, timeStamp };
  },
  { capture: true },
);

// Safari reports the Enter that ends a composition only by its key code.
export const isComposing = (event) => event.isComposing || event.keyCode === 229;
