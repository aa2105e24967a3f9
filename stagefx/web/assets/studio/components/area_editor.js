// The editor for the stage, screen and zone rectangles on the camera image.

import { createElement, renderIfChanged, setText } from "../../shared/dom.js";
import { editShow, getShowData, showError, toArray } from "../store.js";
import { createDragHandle, formatPercent, getPointerPosition } from "./drag_handle.js";
import { createButton, createItemButton, createLabeledControl, createRow } from "./widgets.js";

const DEFAULT_RECTS = {
  stage: [0.1, 0.55, 0.9, 1],
  screen: [0.2, 0.05, 0.8, 0.6],
  zone: [0.35, 0.5, 0.65, 1],
};
const MIN_RECT_SIDE = 0.02;
const DRAWING_HINT = "Now drag across the picture.";
const IDLE_HINT = "Feet count: a performer's must be on the stage, and not on the screen.";

/** Create `{overlay, controls, update}`. `overlay` must cover the camera image exactly. */
export function createAreaEditor() {
  const overlay = createElement(".overlay");
  const removeButtons = createRow();
  const hintText = createElement("p.muted");
  const zoneNameInput = createElement("input", { placeholder: "downstage" });
  let pendingArea = null;

  function startDrawing(area, clickEvent) {
    pendingArea = area;
    // A keyboard user cannot drag, and gets a default rectangle to adjust.
    if (clickEvent.detail === 0) finishDrawing(null);
  }

  function finishDrawing(rect) {
    saveArea(pendingArea, rect ?? DEFAULT_RECTS[pendingArea.kind]);
    pendingArea = null;
  }

  function trackDrag(downEvent) {
    if (!pendingArea || downEvent.target !== overlay) return;
    const startPoint = getPointerPosition(overlay, downEvent);
    const getDraggedRect = (event) => computeBoundingRect(startPoint, getPointerPosition(overlay, event));
    const box = overlay.appendChild(createElement(`.area.${pendingArea.kind}`));
    overlay.setPointerCapture(downEvent.pointerId);
    overlay.onpointermove = (event) => positionBox(box, getDraggedRect(event));
    overlay.onpointerup = (event) => {
      overlay.onpointermove = overlay.onpointerup = null;
      box.remove();
      const rect = getDraggedRect(event);
      finishDrawing(exceedsMinimumSize(rect) ? rect : null);
    };
  }

  function update() {
    const areas = listAreas();
    overlay.classList.toggle("drawing", Boolean(pendingArea));
    setText(hintText, pendingArea ? DRAWING_HINT : IDLE_HINT);
    renderIfChanged(overlay, areas, () => areas.map((area) => createAreaElements(overlay, area)));
    renderIfChanged(removeButtons, areas, () => areas.map(createRemoveButton));
  }

  const getZoneName = () => zoneNameInput.value.trim() || zoneNameInput.placeholder;
  const toolbar = createElement(
    ".row.align-end",
    {},
    createButton("Draw the stage", (event) => startDrawing({ kind: "stage" }, event)),
    createButton("Draw the screen", (event) => startDrawing({ kind: "screen" }, event)),
    createLabeledControl("Zone's name", zoneNameInput),
    createButton("Draw a zone", (event) => startDrawing({ kind: "zone", name: getZoneName() }, event)),
  );
  overlay.addEventListener("pointerdown", trackDrag);
  return { overlay, controls: [toolbar, hintText, removeButtons], update };
}

// `vision.exclude` is either one rectangle or a list of rectangles.
function listScreenRects() {
  const items = toArray(getShowData().vision?.exclude);
  return items.length && !Array.isArray(items[0]) ? [items] : items;
}

function listAreas() {
  const { vision, zones } = getShowData();
  const formatScreenName = (index) => (index ? `Screen ${index + 1}` : "Screen");
  const areas = [
    { kind: "stage", name: "Stage", rect: vision?.stage },
    ...listScreenRects().map((rect, index) => ({
      kind: "screen",
      name: formatScreenName(index),
      rect,
      index,
    })),
    ...Object.entries(zones ?? {}).map(([name, rect]) => ({ kind: "zone", name, rect })),
  ];
  return areas.filter(({ rect }) => Array.isArray(rect));
}

// A null `rect` removes the area. A screen without an `index` is appended.
function saveArea({ kind, name, index }, rect) {
  if (kind !== "screen") {
    return editShow(kind === "stage" ? ["vision", "stage"] : ["zones", name], rect).catch(showError);
  }
  const rects = listScreenRects();
  const updatedRects = rects.toSpliced(index ?? rects.length, 1, ...(rect ? [rect] : []));
  return editShow(["vision", "exclude"], updatedRects).catch(showError);
}

function createAreaElements(overlay, area) {
  const corners = [area.rect.slice(0, 2).map(Number), area.rect.slice(2).map(Number)];
  const box = createElement(`.area.${area.kind}`, {}, createElement("span", {}, area.name));
  const onMove = () => positionBox(box, computeBoundingRect(...corners));
  const onRelease = () => saveArea(area, computeBoundingRect(...corners));
  const handles = ["top left", "bottom right"].map((cornerName, index) => {
    const label = `${area.name}: ${cornerName}`;
    return createDragHandle({ label, container: overlay, point: corners[index], onMove, onRelease });
  });
  onMove();
  return [box, handles];
}

function createRemoveButton(area) {
  return createItemButton(`${area.name} ×`, `Remove ${area.name}`, () => saveArea(area, null));
}

function computeBoundingRect([x1, y1], [x2, y2]) {
  return [Math.min(x1, x2), Math.min(y1, y2), Math.max(x1, x2), Math.max(y1, y2)];
}

function exceedsMinimumSize([left, top, right, bottom]) {
  return right - left > MIN_RECT_SIDE && bottom - top > MIN_RECT_SIDE;
}

function positionBox(box, [left, top, right, bottom]) {
  Object.assign(box.style, {
    left: formatPercent(left),
    top: formatPercent(top),
    width: formatPercent(right - left),
    height: formatPercent(bottom - top),
  });
}
