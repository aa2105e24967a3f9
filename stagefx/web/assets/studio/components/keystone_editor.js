// The editor for the projector's keystone corners.

import { createElement, createSvgElement, renderIfChanged, setText } from "../../shared/dom.js";
import { editShow, getShowData, showError, store, tryAction } from "../store.js";
import { createDragHandle } from "./drag_handle.js";
import { createButton, createRow } from "./widgets.js";

const UNIT_SQUARE = [
  [0, 0],
  [1, 0],
  [1, 1],
  [0, 1],
];
const CORNER_NAMES = ["Top left", "Top right", "Bottom right", "Bottom left"];

/** Create `{controls, update}` for the keystone outline and the test card. */
export function createKeystoneEditor() {
  const container = createElement(".keystone");
  const testCardButton = createButton("", toggleTestCard);
  // Each save forces a render, so that the handles return to the saved corners after a rejected edit.
  let saveCount = 0;

  async function saveCorners(corners) {
    await editShow(["projector", "keystone"], corners).catch(showError);
    saveCount++;
    if (store.state.isTestCardVisible) await tryAction("test_card", { corners: getSavedCorners() });
  }

  function createOutline(corners) {
    const polygon = createSvgElement("polygon", {});
    const onMove = () => polygon.setAttribute("points", corners.join(" "));
    const onRelease = () => saveCorners(corners);
    const handles = corners.map((point, index) =>
      createDragHandle({ label: `${CORNER_NAMES[index]} corner`, container, point, onMove, onRelease }),
    );
    onMove();
    return [createSvgElement("svg", { viewBox: "0 0 1 1", preserveAspectRatio: "none" }, polygon), handles];
  }

  function update() {
    const corners = getSavedCorners();
    setText(testCardButton, store.state.isTestCardVisible ? "Hide the test card" : "Show a test card");
    renderIfChanged(container, [corners, saveCount], () => createOutline(corners));
  }

  const resetButton = createButton("Square it", () => saveCorners(null));
  return { controls: [container, createRow(testCardButton, resetButton)], update };
}

function getSavedCorners() {
  return (getShowData().projector?.keystone ?? UNIT_SQUARE).map((corner) => [...corner].map(Number));
}

function toggleTestCard() {
  tryAction("test_card", { corners: store.state.isTestCardVisible ? null : getSavedCorners() });
}
