// The operator's buttons and keyboard shortcuts.

import { getElement, setText } from "../shared/dom.js";
import { isDialogOpen } from "./dialogs.js";

const BUTTON_IDS_BY_KEY = {
  " ": "go",
  pagedown: "go",
  arrowup: "back",
  pageup: "back",
  arrowdown: "skip",
  a: "arm",
  h: "pause",
  x: "blackout",
  escape: "panic",
};
const TOGGLE_BUTTON_IDS = ["arm", "pause", "blackout"];

// Each function takes the cue status and returns the command's name and, for GO, its cue number.
const COMMANDS_BY_BUTTON_ID = {
  go: (status) => ["go", status.standby],
  back: () => ["back"],
  skip: () => ["next"],
  arm: (status) => [status.mode === "disarmed" ? "arm" : "disarm"],
  // `held` is also true during a countdown that ends in a hold, which `mode` does not distinguish.
  pause: (status) => [status.held ? "resume" : "hold"],
  blackout: (status) => [status.blackout ? "end_blackout" : "blackout"],
  panic: () => ["panic"],
};

/** The row of buttons, which turns clicks and key presses into operator commands. */
export class OperatorControls {
  #sendCommand;
  #status = null;
  #isOperator = false;

  /** Listen for input, and call `sendCommand(event, command, cueNumber)` for each press. */
  constructor(sendCommand) {
    this.#sendCommand = sendCommand;
    for (const id of Object.keys(COMMANDS_BY_BUTTON_ID)) {
      getElement(id).addEventListener("click", (event) => this.#handleClick(id, event));
    }
    addEventListener("keydown", (event) => this.#handleKeyDown(event));
    // Space is GO wherever the focus is, so it must not also click the focused button. Enter does that.
    addEventListener("keyup", (event) => {
      if (event.key === " " && !isDialogOpen()) event.preventDefault();
    });
  }

  /** Label the buttons for the cue `status`, and hide them unless `isOperator`. */
  update(status, isOperator) {
    this.#status = status;
    this.#isOperator = isOperator;
    Object.assign(getElement("controls"), { disabled: false, hidden: !isOperator });
    const isDisarmed = status.mode === "disarmed";

    if (isDisarmed) setButtonLabel("arm", "Arm", "Follow the dance");
    else setButtonLabel("arm", "Disarm", "Only GO starts a cue", { isActive: true });

    if (status.held) setButtonLabel("pause", "Resume", "Listen again", { isActive: true });
    else setButtonLabel("pause", "Hold", isDisarmed ? "Only while armed" : "Ignore the dance");

    if (status.blackout) setButtonLabel("blackout", "Restore", "End the blackout", { isActive: true });
    else setButtonLabel("blackout", "Blackout", "Picture and DMX off");

    setButtonLabel("go", "GO", status.standby === null ? "No cue on standby" : `Cue ${status.standby}`);
  }

  /** Disable the buttons until the next `update`. */
  disableButtons() {
    getElement("controls").disabled = true;
  }

  #handleClick(id, event) {
    // The second click of a double click would undo a toggle.
    if (TOGGLE_BUTTON_IDS.includes(id) && event.detail > 1) return;
    this.#pressButton(id, event);
  }

  #handleKeyDown(event) {
    if (event.repeat && event.key === "Enter") event.preventDefault();
    const id = BUTTON_IDS_BY_KEY[event.key.toLowerCase()];
    const hasModifier = event.ctrlKey || event.metaKey || event.altKey;
    if (!id || hasModifier || !this.#isOperator || isDialogOpen()) return;
    event.preventDefault();
    if (!event.repeat) this.#pressButton(id, event);
  }

  #pressButton(id, event) {
    this.#sendCommand(event, ...COMMANDS_BY_BUTTON_ID[id](this.#status));
  }
}

function setButtonLabel(id, label, hint, { isActive = false } = {}) {
  const button = getElement(id);
  button.classList.toggle("active", isActive);
  setText(button.querySelector("b"), label);
  setText(button.querySelector("small"), hint);
}
