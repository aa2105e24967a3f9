// The dialog that edits one cue or one trigger.

import { createElement } from "../../shared/dom.js";
import { editShow, getShowData, store, toArray } from "../store.js";
import { createFields, findSchema, omitIfEmpty } from "./schema_form.js";
import { createStepEditor } from "./step_editor.js";
import { createCollapsibleSection, openFormDialog } from "./widgets.js";

const ADVANCED_CONDITION_KEYS = ["sequence", "within", "who", "hand", "release", "threshold"];
const TIMING_KEYS = ["pre_wait", "follow", "listen", "missed", "after_cue", "until_cue"];

/** Edit the item at `index` of `section`, which is "cues" or "triggers". Without `index`, add an item. */
export function openCueDialog(section, index) {
  const { version } = store.project;
  const items = toArray(getShowData()[section]);
  const isCue = section === "cues";
  const original = items[index] ?? (isCue ? { number: getNextCueNumber(items) } : {});
  const draft = expandShorthand(structuredClone(original));
  const hasTiming = TIMING_KEYS.some((key) => key in original);
  const content = [
    createFields(findSchema(section), draft, isCue ? ["number", "label"] : ["name", "cooldown"]),
    createElement("h3.caption", {}, isCue ? "When (leave empty for GO only)" : "When"),
    createConditionFields(draft.when),
    createCollapsibleSection(
      "Timing",
      hasTiming,
      isCue ? createCueTimingFields(draft) : createTriggerTimingFields(draft),
    ),
    createElement("h3.caption", {}, "Do"),
    createStepEditor(draft.do),
  ];
  const title = `${index === undefined ? "New" : "Edit"} ${isCue ? "cue" : "trigger"}`;
  openFormDialog(title, content, () =>
    editShow([section, index ?? items.length], restoreShorthand(draft, original), version),
  );
}

function getNextCueNumber(cues) {
  return String(1 + Math.max(0, ...cues.map((cue) => parseInt(cue.number) || 0)));
}

// Give each nested section its full form, in place, so that fields can edit it.
function expandShorthand(item) {
  item.when ??= {};
  item.listen ??= {};
  item.missed = typeof item.missed === "string" ? { then: item.missed } : (item.missed ?? {});
  item.do = toArray(item.do);
  return item;
}

// Omit the empty sections of `draft`, and use the short forms that `original` used where they still apply.
function restoreShorthand(draft, original) {
  const { when, listen, missed, do: steps, ...scalars } = draft;
  const isMissedScalar = typeof original.missed === "string" && !missed.after;
  const isSingleStep = original.do && !Array.isArray(original.do) && steps.length === 1;
  const sections = {
    when: omitIfEmpty(when),
    listen: omitIfEmpty(listen),
    missed: isMissedScalar ? missed.then : omitIfEmpty(missed),
    do: isSingleStep ? steps[0] : omitIfEmpty(steps),
  };
  // Existing keys keep their order, and new sections follow new scalars.
  const existingKeys = Object.fromEntries(Object.keys(original).map((key) => [key, undefined]));
  return { ...existingKeys, ...scalars, ...sections };
}

function listPoseNames(...parts) {
  const { partsByPoseName } = store.project;
  return Object.keys(partsByPoseName).filter((name) => parts.includes(partsByPoseName[name]));
}

function createConditionFields(condition) {
  const options = {
    choreography: { choices: listPoseNames("choreography") },
    pose: { choices: listPoseNames("body", "picture") },
    mudra: { choices: listPoseNames("hand") },
    movement: { choices: listPoseNames("movement") },
    zone: { choices: Object.keys(getShowData().zones ?? {}) },
    who: { suggestions: ["anyone", "everyone", "performer 1", "at least 2"] },
  };
  const isApplicable = (key) => options[key].choices.length > 0 || key in condition;
  const createGrid = (keys) => createFields(findSchema("cues", "when"), condition, keys, options);
  const hasAdvancedKeys = ADVANCED_CONDITION_KEYS.some((key) => key in condition);
  return [
    isApplicable("choreography") && createGrid(["choreography", "at", "lead", "window"]),
    createGrid(["pose", ...["mudra", "movement", "zone"].filter(isApplicable), "hold"]),
    createCollapsibleSection("More conditions", hasAdvancedKeys, createGrid(ADVANCED_CONDITION_KEYS)),
  ];
}

function createCueTimingFields(draft) {
  return [
    createFields(findSchema("cues"), draft, ["pre_wait", "follow"]),
    createFields(findSchema("cues", "listen"), draft.listen, ["after", "until", "since"], {
      after: { label: "Listen after" },
      until: { label: "Listen until" },
    }),
    createFields(findSchema("cues", "missed"), draft.missed, ["then", "after"], {
      then: { label: "If missed" },
      after: { label: "Missed after" },
    }),
  ];
}

function createTriggerTimingFields(draft) {
  const choices = toArray(getShowData().cues).map((cue) => cue.number);
  return createFields(findSchema("triggers"), draft, ["after_cue", "until_cue"], {
    after_cue: { choices },
    until_cue: { choices },
  });
}
