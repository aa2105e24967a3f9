// The Cues page: the cue list, the triggers and the music files.

import { createElement, renderIfChanged } from "../../shared/dom.js";
import { getFileName } from "../../shared/text.js";
import { openCueDialog } from "../components/cue_dialog.js";
import { createDropZone } from "../components/drop_zone.js";
import { getStepKind } from "../components/step_editor.js";
import {
  createButton,
  createHeading,
  createItemButton,
  createPanel,
  createRow,
  createStack,
} from "../components/widgets.js";
import { editShow, getShowData, showError, store, toArray, tryAction } from "../store.js";

const DESCRIPTION =
  "Cues go in order, and only the one on standby listens. A trigger fires whenever its pose is entered.";

/** Create the Cues page. */
export function createCuesPage() {
  const listsBySection = { cues: createElement("ol.rows"), triggers: createElement("ol.rows") };
  const musicList = createRow();
  const addCueButton = createButton("Add a cue", () => openCueDialog("cues"), "primary");
  const addTriggerButton = createButton("Add a trigger", () => openCueDialog("triggers"));
  const musicDropZone = createDropZone("Drop music here for cues to play", () => ({ shelf: "music" }));
  const element = createStack(
    createHeading("Write the cues", DESCRIPTION),
    createPanel("Cue list", listsBySection.cues, createRow(addCueButton)),
    createPanel("Triggers", listsBySection.triggers, createRow(addTriggerButton)),
    createPanel("Music", musicDropZone, musicList),
  );

  function update() {
    for (const [section, list] of Object.entries(listsBySection)) {
      renderIfChanged(list, toArray(getShowData()[section]), (items) =>
        items.map((item, index) => createItemRow(section, Object(item), index, items.length)),
      );
    }
    renderIfChanged(musicList, store.project.uploadsByCategory.music, (files) =>
      files.map(createMusicButton),
    );
  }
  return { element, update };
}

function createMusicButton(file) {
  const name = getFileName(file);
  return createItemButton(`${name} ×`, `Remove ${name}`, () => tryAction("discard", { file }));
}

function createItemRow(section, item, index, itemCount) {
  const isCue = section === "cues";
  const name = isCue ? `cue ${item.number}` : `trigger ${item.name}`;
  const keyPath = [section, index];
  const moveBy = (offset) =>
    tryAction("move", { version: store.project.version, where: keyPath, to: index + offset });
  const chips = createElement(
    ".row.compact",
    {},
    createElement("span.chip.condition", {}, `On ${formatCondition(item.when ?? {}) || "GO"}`),
    toArray(item.do).map((step) => createElement("span.chip", {}, formatStep(step))),
  );
  return createElement(
    "li",
    {},
    createElement("b.number.truncated", {}, String(item.number ?? "")),
    createElement(".grow", {}, createElement("b", {}, String(item.label ?? item.name ?? "Cue")), chips),
    createElement(
      ".row.compact",
      {},
      createItemButton("Edit", `Edit ${name}`, () => openCueDialog(section, index)),
      isCue && [
        createItemButton("↑", `Move ${name} up`, () => moveBy(-1), { disabled: index === 0 }),
        createItemButton("↓", `Move ${name} down`, () => moveBy(1), { disabled: index === itemCount - 1 }),
      ],
      createItemButton("×", `Remove ${name}`, () => editShow(keyPath, null).catch(showError)),
    ),
  );
}

function formatCondition({ choreography, at, pose, movement, sequence, mudra, zone }) {
  const parts = [
    choreography && `${choreography} at ${at}`,
    pose,
    movement,
    toArray(sequence).join(" → "),
    mudra,
    zone && `in ${zone}`,
  ];
  return parts.filter(Boolean).join(" + ");
}

function formatStep(step) {
  const kind = getStepKind(step);
  if (kind !== "to") return `${kind ?? ""} ${step[kind] ?? ""}`;
  const { to: outputName, ...command } = step;
  return `${outputName}: ${Object.entries(command).map(formatCommandEntry).join(", ")}`;
}

function formatCommandEntry([key, value]) {
  if (key === "osc") return value;
  return `${key} ${key === "channels" ? "…" : value}`;
}
