// The Stage page: the camera's areas, the projector's keystone, and the settings of both.

import { createElement } from "../../shared/dom.js";
import { createAreaEditor } from "../components/area_editor.js";
import { createCameraPanel } from "../components/camera_panel.js";
import { createKeystoneEditor } from "../components/keystone_editor.js";
import { createFields, findSchema, omitIfEmpty } from "../components/schema_form.js";
import {
  createButton,
  createHeading,
  createPanel,
  createRow,
  createStack,
  openFormDialog,
} from "../components/widgets.js";
import { editShow, getBackgroundNames, getShowData, store } from "../store.js";

const VISION_KEYS = ["performers", "provider", "threads"];
const PROJECTOR_KEYS = [
  "display",
  "window",
  "rear",
  "preshow",
  "closing",
  "fade",
  "transition",
  "motion",
  "fit",
];

/** Create the Stage page. */
export function createStagePage() {
  const areaEditor = createAreaEditor();
  const keystoneEditor = createKeystoneEditor();
  const cameraPanel = createCameraPanel(areaEditor.overlay);
  const settingsButtons = createRow(
    createButton("Camera", openCameraDialog),
    createButton("Performers", () => openSectionDialog("Performers", "vision", VISION_KEYS)),
    createButton("Projector", () => openSectionDialog("Projector", "projector", PROJECTOR_KEYS)),
  );
  const element = createStack(
    createHeading(
      "Set up the stage",
      "Mark where performers stand, and drag the picture's corners onto the screen.",
    ),
    createElement(
      ".split",
      {},
      createStack(cameraPanel.element, createPanel("Areas", areaEditor.controls)),
      createStack(createPanel("Keystone", keystoneEditor.controls), createPanel("Settings", settingsButtons)),
    ),
  );

  function update() {
    for (const component of [cameraPanel, areaEditor, keystoneEditor]) component.update();
  }
  return { element, update, setFrame: cameraPanel.setFrame };
}

function openSectionDialog(title, section, keys) {
  const { version } = store.project;
  const draft = structuredClone(getShowData()[section] ?? {});
  const suggestions = getBackgroundNames();
  const fields = createFields(findSchema(section), draft, keys, {
    preshow: { suggestions },
    closing: { suggestions },
  });
  openFormDialog(title, fields, () => editShow([section], omitIfEmpty(draft) ?? null, version));
}

function openCameraDialog() {
  const { version } = store.project;
  const { cameras } = store.config;
  const draft = { camera: getShowData().camera };
  const descriptions = Object.entries(cameras).map(([index, name]) => `${index} is ${name}. `);
  const content = [
    createFields(findSchema(), draft, ["camera"], { camera: { suggestions: Object.keys(cameras) } }),
    createElement("p.muted", {}, "A number, a video file or a stream's URL. ", descriptions),
  ];
  openFormDialog("Camera", content, () => editShow(["camera"], draft.camera ?? null, version));
}
