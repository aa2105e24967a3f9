// The form that adds training examples, from the camera after a countdown or from dropped files.

import { createElement, setText } from "../../shared/dom.js";
import { waitForDuration } from "../../shared/timers.js";
import { runAction, showError, store, tryAction } from "../store.js";
import { createDropZone } from "./drop_zone.js";
import { createButton, createLabeledCheckbox, createLabeledControl } from "./widgets.js";

/** The display name of each part that the studio can teach. */
export const PART_LABELS = { body: "Pose", hand: "Mudra", movement: "Movement" };

const INSTRUCTIONS_BY_PART = {
  body: "Hold the pose while five photos are taken. Shift and turn a little between them.",
  hand: "Bring the hand close to the camera, and turn it a little between the five photos.",
  movement: "Start and end standing still. Record three takes.",
};
const IMAGES_PER_SESSION = 5;
const CAPTURE_INTERVAL_MS = 700;

/** The capture form. Place `controls` in a panel, and `countdown` over the camera image. */
export class ExampleRecorder {
  countdown = createElement(".countdown", { role: "timer" });
  controls;
  #nameInput = createElement("input", { placeholder: "warrior", maxLength: 60, autocomplete: "off" });
  #partSelect = createElement(
    "select",
    { "aria-label": "Kind" },
    Object.entries(PART_LABELS).map(([value, text]) => createElement("option", { value }, text)),
  );
  #delayInput = createElement("input", { type: "number", min: 1, max: 30, value: 5 });
  #durationInput = createElement("input", { type: "number", min: 1, max: 20, value: 4 });
  #durationField = createLabeledControl("Length, s", this.#durationInput);
  #sidedInput = createElement("input", { onchange: () => this.#teachPart(this.#partSelect.value) });
  #instructionText = createElement("p.muted");
  #recordButton = createButton("", () => this.#toggleSession(), "primary");
  #activeSession = null;
  #renderedSidedKey;

  constructor() {
    const getUploadQuery = () => ({ part: this.#partSelect.value, pose: this.#requirePoseName() });
    this.controls = [
      createElement(
        ".fields",
        {},
        createLabeledControl("Name", this.#nameInput),
        createLabeledControl("Kind", this.#partSelect),
        createLabeledControl("Countdown, s", this.#delayInput),
        this.#durationField,
      ),
      this.#instructionText,
      this.#recordButton,
      createDropZone("Or drop photos or clips here", getUploadQuery, ({ part }) => this.#teachPart(part)),
      createLabeledCheckbox("Left and right are different poses", this.#sidedInput),
    ];
  }

  /** Fill in the form for more examples of the pose `name` of `part`. */
  selectPose(part, name) {
    this.#partSelect.value = part;
    this.#nameInput.value = name;
    this.#recordButton.focus();
  }

  /** Render the form for the selected part. */
  update() {
    const part = this.#partSelect.value;
    const startLabel = part === "movement" ? "Record a take" : "Take five photos";
    this.#durationField.hidden = part !== "movement";
    setText(this.#instructionText, INSTRUCTIONS_BY_PART[part]);
    setText(this.#recordButton, this.#activeSession ? "Stop" : startLabel);

    // The checkbox is set only on a change, so that it keeps the user's choice until teaching finishes.
    const isSided = store.project.examplesByPart[part].sided;
    const sidedKey = `${part} ${isSided}`;
    if (sidedKey !== this.#renderedSidedKey) this.#sidedInput.checked = isSided;
    this.#renderedSidedKey = sidedKey;
  }

  #requirePoseName() {
    const name = this.#nameInput.value.trim();
    if (name) return name;
    this.#nameInput.focus();
    throw new Error("give it a name first");
  }

  #teachPart(part) {
    return tryAction("teach", { part, sided: this.#sidedInput.checked });
  }

  #toggleSession() {
    if (this.#activeSession) this.#activeSession = null;
    else this.#runSession().catch(showError);
  }

  async #runSession() {
    const part = this.#partSelect.value;
    const seconds = part === "movement" ? this.#durationInput.valueAsNumber : 0;
    const session = { part, name: this.#requirePoseName(), seconds };
    this.#activeSession = session;
    try {
      await runAction("camera", { on: true });
      await this.#runCountdown(session);
      if (await this.#captureExamples(session)) await this.#teachPart(part);
    } finally {
      if (this.#activeSession === session) this.#activeSession = null;
      setText(this.countdown, "");
    }
  }

  async #runCountdown(session) {
    let remainingS = this.#delayInput.valueAsNumber;
    while (remainingS > 0 && this.#activeSession === session) {
      setText(this.countdown, String(remainingS--));
      await waitForDuration(1000);
    }
  }

  // Capture one video or several images until `session` is stopped, and return the number captured.
  async #captureExamples(session) {
    const isVideo = Boolean(session.seconds);
    let captureCount = 0;
    while (captureCount < (isVideo ? 1 : IMAGES_PER_SESSION) && this.#activeSession === session) {
      setText(this.countdown, isVideo ? "Dance" : `${captureCount + 1} of ${IMAGES_PER_SESSION}`);
      await Promise.all([runAction("capture", session), waitForDuration(CAPTURE_INTERVAL_MS)]);
      captureCount++;
    }
    return captureCount;
  }
}
