// The live camera preview, with its on and off buttons.

import { CameraView } from "../../shared/camera_view.js";
import { createElement, setText } from "../../shared/dom.js";
import { store, tryAction } from "../store.js";
import { createButton } from "./widgets.js";

const MAX_HEIGHT_VH = 62;

/** Create `{element, update, setFrame}` for a camera preview with the element `overlay` on top. */
export function createCameraPanel(overlay) {
  const canvas = createElement("canvas");
  const view = new CameraView(canvas);
  const errorText = createElement("p");
  const startButton = createButton("Turn the camera on", () => tryAction("camera", { on: true }), "primary");
  const stopButton = createButton("Camera off", () => tryAction("camera", { on: false }), "small", "corner");
  const element = createElement(".camera", {}, canvas, overlay, errorText, startButton, stopButton);

  function setFrame(bitmap) {
    element.style.aspectRatio = `${bitmap.width} / ${bitmap.height}`;
    element.style.maxWidth = `${(MAX_HEIGHT_VH * bitmap.width) / bitmap.height}vh`;
    view.setFrame(bitmap);
  }

  function update() {
    const { camera } = store.state;
    stopButton.hidden = canvas.hidden = !camera;
    startButton.hidden = Boolean(camera);
    setText(errorText, camera?.errorMessage ?? "");
    view.updateOverlay({ bones: store.config.bones, performers: camera?.performers ?? [] });
  }
  return { element, update, setFrame };
}
