// The form for the steps of a cue or a trigger.

import { createElement, setChildren } from "../../shared/dom.js";
import { getBackgroundNames, getShowData, store } from "../store.js";
import { createFields, findSchemas } from "./schema_form.js";
import { createButton, createLabeledControl, createRow } from "./widgets.js";

const DEFAULT_CONSOLE_KEYS = ["cue", "list", "go", "stop", "macro", "fader", "level"];
const DMX_KEYS = ["fixture", "level", "colour", "fade"];
const KEYS_BY_OUTPUT_TYPE = {
  osc: ["osc", "args"],
  sacn: DMX_KEYS,
  artnet: DMX_KEYS,
  midi: ["note", "velocity", "program", "fader", "level"],
};
const COLOR_NAMES = ["warm_white", "amber", "gold", "red", "pink", "purple", "blue", "teal", "green"];

// Each kind of step, by the key that identifies it. `getDefault` returns that key's value in a new step.
const STEP_KINDS = {
  to: { title: "Desk", getDefault: () => getOutputNames()[0] ?? "", createForm: createConsoleForm },
  background: { title: "Background", getDefault: () => "next", createForm: createBackgroundForm },
  background_level: { title: "Background level", getDefault: () => "50%", createForm: createLevelForm },
  effect: { title: "Effect", getDefault: () => "trails", createForm: createEffectForm },
  title: { title: "Title", getDefault: () => "none", createForm: createTitleForm },
  mask: { title: "Mask", getDefault: () => "oval", createForm: createMaskForm },
  music: { title: "Music", getDefault: () => getMusicFiles()[0] ?? "stop", createForm: createMusicForm },
  wait: { title: "Wait", getDefault: () => "1s", createForm: createWaitForm },
};

const getOutputNames = () => Object.keys(getShowData().outputs ?? {});
const getMusicFiles = () => store.project.uploadsByCategory.music;
const findStepSchema = (kind) => findSchemas("cues", "do").find((schema) => schema.required.includes(kind));

/** Return the key that identifies the kind of `step`, or undefined if it has none. */
export const getStepKind = (step) => Object.keys(STEP_KINDS).find((key) => key in Object(step));

/** Create the fields that apply to the output of the console `step`, and to the keys that it has. */
export function createConsoleStepFields(step) {
  const output = getShowData().outputs?.[step.to] ?? {};
  const existingKeys = Object.keys(step).filter((key) => !["to", "channels"].includes(key));
  const keys = new Set([...(KEYS_BY_OUTPUT_TYPE[output.type] ?? DEFAULT_CONSOLE_KEYS), ...existingKeys]);
  return createFields(findStepSchema("to"), step, [...keys], {
    fixture: { suggestions: Object.keys(output.fixtures ?? {}) },
    colour: { suggestions: ["background", ...COLOR_NAMES] },
    osc: { label: "OSC address" },
  });
}

/** Create an editor that mutates the array `steps`. */
export function createStepEditor(steps) {
  const list = createElement("ol.stack");

  function createStepItem(step) {
    const { title, createForm } = STEP_KINDS[getStepKind(step) ?? "to"];
    const removeStep = () => {
      steps.splice(steps.indexOf(step), 1);
      item.remove();
    };
    const header = createRow(createElement("b.grow", {}, title), createButton("Remove", removeStep, "small"));
    const item = createElement("li.step.stack", {}, header, createForm(step));
    return item;
  }

  function addStep(kind) {
    const step = { [kind]: STEP_KINDS[kind].getDefault() };
    steps.push(step);
    list.appendChild(createStepItem(step)).querySelector("input, select").focus();
  }

  const addButtons = Object.entries(STEP_KINDS).map(([kind, { title }]) =>
    createButton(`+ ${title}`, () => addStep(kind), "small"),
  );
  setChildren(list, steps.map(createStepItem));
  return [list, createRow(addButtons)];
}

function createConsoleForm(step) {
  const commandFields = createElement("div", {}, createConsoleStepFields(step));
  const resetCommand = () => {
    for (const key of Object.keys(step)) if (key !== "to") delete step[key];
    setChildren(commandFields, createConsoleStepFields(step));
  };
  const options = { to: { choices: getOutputNames(), onChange: resetCommand } };
  return [createFields(findStepSchema("to"), step, ["to"], options), commandFields];
}

function createBackgroundForm(step) {
  const keys = ["background", "level", "fade", "transition", "motion"];
  return createFields(findStepSchema("background"), step, keys, {
    background: { suggestions: ["next", "black", ...getBackgroundNames(), ...COLOR_NAMES] },
  });
}

function createLevelForm(step) {
  return createFields(findStepSchema("background_level"), step, ["background_level", "fade"]);
}

function createEffectForm(step) {
  return createFields(findStepSchema("effect"), step, ["effect", "level", "size", "colour", "image", "fade"], {
    colour: { suggestions: COLOR_NAMES },
    image: { suggestions: getBackgroundNames() },
  });
}

function createTitleForm(step) {
  // An `input` would drop line breaks.
  const textArea = createElement("textarea", {
    value: step.title,
    dir: "auto",
    style: { height: "5rem", font: "inherit" },
    "aria-label": "Text",
    oninput: ({ target }) => (step.title = target.value.trim() || "none"),
  });
  const keys = ["size", "colour", "position", "font", "fade"];
  return [
    createLabeledControl("Text, or none to remove it", textArea),
    createFields(findStepSchema("title"), step, keys, { colour: { suggestions: COLOR_NAMES } }),
  ];
}

function createMaskForm(step) {
  return createFields(findStepSchema("mask"), step, ["mask", "area", "softness", "invert", "fade"], {
    mask: { suggestions: ["oval", "rectangle", "none"] },
  });
}

function createMusicForm(step) {
  return createFields(findStepSchema("music"), step, ["music", "volume", "fade", "start"], {
    music: { suggestions: [...getMusicFiles(), "fade", "stop"] },
  });
}

function createWaitForm(step) {
  return createFields(findStepSchema("wait"), step, ["wait"]);
}
