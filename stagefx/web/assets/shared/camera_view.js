// Draws a camera frame with skeleton and zone overlays.

import { joinParts } from "./text.js";

/** The score at which a match counts as recognized. It equals the engine's threshold. */
export const ACCEPT_SCORE = 0.5;

const CANVAS_WIDTH_PX = 960;
const MIN_JOINT_CONFIDENCE = 0.4;
const LABEL_OFFSET_PX = 36;
const MIN_LABEL_BASELINE_PX = 30;

/** Return the names of the matches of `performer` that reach `ACCEPT_SCORE`. */
export function getRecognizedNames(performer) {
  return performer.matches.filter((match) => match.score >= ACCEPT_SCORE).map((match) => match.name);
}

/** A canvas that is redrawn at most once in each animation frame. */
export class CameraView {
  #canvas;
  #frame = null;
  #overlay = { performers: [], bones: [], zones: {} };
  #isDrawScheduled = false;

  constructor(canvas) {
    this.#canvas = canvas;
  }

  /** Show `bitmap`, and release the previous frame. */
  setFrame(bitmap) {
    this.#frame?.close();
    this.#frame = bitmap;
    this.#scheduleDraw();
  }

  /** Replace those of `performers`, `bones` and `zones` that `changes` contains. */
  updateOverlay(changes) {
    Object.assign(this.#overlay, changes);
    this.#scheduleDraw();
  }

  #scheduleDraw() {
    if (this.#isDrawScheduled || !this.#frame) return;
    this.#isDrawScheduled = true;
    requestAnimationFrame(() => {
      this.#isDrawScheduled = false;
      this.#drawFrame();
    });
  }

  #drawFrame() {
    const canvas = this.#canvas;
    const width = CANVAS_WIDTH_PX;
    const height = Math.round((width * this.#frame.height) / this.#frame.width);
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    const context = canvas.getContext("2d");
    context.drawImage(this.#frame, 0, 0, width, height);
    Object.assign(context, { lineCap: "round", lineJoin: "round", font: "600 24px system-ui, sans-serif" });
    for (const [name, rect] of Object.entries(this.#overlay.zones)) drawZone(context, name, rect);
    for (const performer of this.#overlay.performers) drawPerformer(context, performer, this.#overlay);
  }
}

function drawZone(context, name, [left, top, right, bottom]) {
  const { width, height } = context.canvas;
  Object.assign(context, { strokeStyle: "#7cb8ff99", fillStyle: "#7cb8ff", lineWidth: 2, textAlign: "left" });
  context.strokeRect(left * width, top * height, (right - left) * width, (bottom - top) * height);
  context.fillText(name, left * width + 10, top * height + 28);
}

function drawPerformer(context, performer, { bones, performers }) {
  const { width, height } = context.canvas;
  const names = getRecognizedNames(performer);
  const color = names.length ? "#3ddc84" : "#ffffff";
  const points = performer.joints.map(([x, y, confidence]) =>
    confidence >= MIN_JOINT_CONFIDENCE ? [x * width, y * height] : null,
  );
  drawSkeleton(context, points, bones, color);

  const label = joinParts(performers.length > 1 && performer.performer, ...new Set(names));
  const top = Math.min(performer.position[1] * height, ...points.filter(Boolean).map(([, y]) => y));
  const position = [performer.position[0] * width, Math.max(MIN_LABEL_BASELINE_PX, top - LABEL_OFFSET_PX)];
  Object.assign(context, { strokeStyle: "#000c", fillStyle: color, lineWidth: 6, textAlign: "center" });
  context.strokeText(label, ...position);
  context.fillText(label, ...position);
}

function drawSkeleton(context, points, bones, color) {
  context.beginPath();
  for (const [start, end] of bones.filter((bone) => bone.every((joint) => points[joint]))) {
    context.moveTo(...points[start]);
    context.lineTo(...points[end]);
  }
  Object.assign(context, { strokeStyle: "#0009", lineWidth: 8 }).stroke();
  Object.assign(context, { strokeStyle: color, lineWidth: 4 }).stroke();
}
