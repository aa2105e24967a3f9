// Draggable points in normalized coordinates, where (0, 0) is top left and (1, 1) is bottom right.

import { createElement } from "../../shared/dom.js";

const DIRECTIONS_BY_KEY = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const KEY_STEP = 0.01;
const FINE_KEY_STEP = 0.001;

const clampCoordinate = (value) => Math.round(1000 * Math.min(1, Math.max(0, value))) / 1000;

/** Return `fraction` as a CSS percentage. */
export const formatPercent = (fraction) => `${100 * fraction}%`;

/** Return the position of the pointer `event` in `container`, clamped to its bounds. */
export function getPointerPosition(container, event) {
  const { left, top, width, height } = container.getBoundingClientRect();
  return [clampCoordinate((event.clientX - left) / width), clampCoordinate((event.clientY - top) / height)];
}

/** Create a handle that mutates `point`, calling `onMove` for each change and `onRelease` at the end. */
export function createDragHandle({ label, container, point, onMove, onRelease }) {
  const handle = createElement("button.handle", { "aria-label": label });

  function positionHandle() {
    Object.assign(handle.style, { left: formatPercent(point[0]), top: formatPercent(point[1]) });
  }

  function movePoint(position) {
    Object.assign(point, position);
    positionHandle();
    onMove();
  }

  handle.addEventListener("pointerdown", (event) => handle.setPointerCapture(event.pointerId));
  handle.addEventListener("pointermove", (event) => {
    if (handle.hasPointerCapture(event.pointerId)) movePoint(getPointerPosition(container, event));
  });
  handle.addEventListener("lostpointercapture", onRelease);
  handle.addEventListener("keydown", (event) => {
    const direction = DIRECTIONS_BY_KEY[event.key];
    if (!direction) return;
    event.preventDefault();
    const step = event.shiftKey ? FINE_KEY_STEP : KEY_STEP;
    movePoint(point.map((value, axis) => clampCoordinate(value + direction[axis] * step)));
  });
  handle.addEventListener("keyup", (event) => {
    if (event.key in DIRECTIONS_BY_KEY) onRelease();
  });
  positionHandle();
  return handle;
}
