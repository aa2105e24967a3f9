// The Backgrounds page: builds the background set from uploaded images, and edits it.

import { createElement, renderIfChanged } from "../../shared/dom.js";
import { formatCount, getFileName } from "../../shared/text.js";
import { createDropZone } from "../components/drop_zone.js";
import { createJobStatus } from "../components/job_status.js";
import {
  createButton,
  createHeading,
  createItemButton,
  createLabeledCheckbox,
  createLabeledControl,
  createPanel,
  createRow,
  createStack,
  openFormDialog,
} from "../components/widgets.js";
import { buildThumbnailUrl, runAction, store, tryAction } from "../store.js";

const MAX_UPLOAD_THUMBNAILS = 12;
const DEFAULT_IMAGE_COUNT = 8;
const UPLOAD_THUMBNAIL_SIDE_PX = 160;
const CARD_IMAGE_SIDE_PX = 480;
const COMPARISON_IMAGE_SIDE_PX = 960;

// The server ignores `id`. It keeps the browser from reusing a cached image that had the same file name.
const buildSetImageUrl = (file, side, id) => buildThumbnailUrl(file, { in_set: true, side, id });
const applySetEdit = (name, operation) => tryAction("judge", { name, verdict: operation });

/** Create the Backgrounds page. */
export function createBackgroundsPage() {
  const panels = [
    createUploadPanel("dancer", "Your photos", "Drop photos of your dancing here"),
    createUploadPanel("library", "Library (optional)", "Drop a folder to choose from here"),
    createBuildPanel(),
  ];
  const cardList = createElement("ol.cards", { "aria-label": "The set" });
  const rejectedSection = createStack();
  const element = createStack(
    createHeading(
      "Choose backgrounds",
      "stagefx finds pictures that suit your photos, and takes the people out of them.",
    ),
    createElement(
      ".three-columns",
      {},
      panels.map((panel) => panel.element),
    ),
    cardList,
    rejectedSection,
  );

  function update() {
    const { pictures: images, rejected: rejectedImages } = store.project.backgroundSet;
    for (const panel of panels) panel.update();
    renderIfChanged(cardList, images, () => images.map(createImageCard));
    renderIfChanged(rejectedSection, rejectedImages, createRejectedPanel);
  }
  return { element, update };
}

function createUploadPanel(category, title, dropLabel) {
  const thumbnailList = createElement("ul.thumbnails.dense");
  const createItems = (files) => {
    const hiddenCount = files.length - MAX_UPLOAD_THUMBNAILS;
    return [
      files.slice(0, MAX_UPLOAD_THUMBNAILS).map(createUploadThumbnail),
      hiddenCount > 0 && createElement("li.muted", {}, `and ${hiddenCount} more`),
    ];
  };
  return {
    element: createPanel(
      title,
      createDropZone(dropLabel, () => ({ shelf: category })),
      thumbnailList,
    ),
    update: () => renderIfChanged(thumbnailList, store.project.uploadsByCategory[category], createItems),
  };
}

function createUploadThumbnail(file) {
  const src = buildThumbnailUrl(file, { side: UPLOAD_THUMBNAIL_SIDE_PX });
  return createElement(
    "li",
    {},
    createElement("img", { src, alt: getFileName(file) }),
    createItemButton("×", `Remove ${getFileName(file)}`, () => tryAction("discard", { file })),
  );
}

function createBuildPanel() {
  const { top: imageCount, keep_people: keepsPeople } = store.project.backgroundSet.recipe ?? {};
  const countInput = createElement("input", {
    type: "number",
    min: 1,
    max: 500,
    value: imageCount ?? DEFAULT_IMAGE_COUNT,
  });
  const keepPeopleInput = createElement("input", { checked: keepsPeople ?? false });
  const startBuild = () =>
    tryAction("build", { top: countInput.valueAsNumber, keep_people: keepPeopleInput.checked });
  const buildButton = createButton("Build the set", startBuild, "primary");
  const jobStatus = createJobStatus("build");
  const element = createPanel(
    "The set",
    createLabeledControl("How many", countInput),
    createLabeledCheckbox("Leave the people in", keepPeopleInput),
    buildButton,
    jobStatus.element,
  );

  function update() {
    jobStatus.update();
    buildButton.disabled = store.state.jobs.build?.state === "running";
  }
  return { element, update };
}

function createRejectedPanel(images) {
  const buttons = images.map(({ name }) =>
    createItemButton(`Restore ${name}`, `Restore ${name}`, () => applySetEdit(name, "restore")),
  );
  return images.length > 0 && createPanel(formatCount(images.length, "rejected picture"), createRow(buttons));
}

function createImageCard(image, index, images) {
  const { name, kept: isKept } = image;
  const position = index + 1;
  const src = buildSetImageUrl(image.file, CARD_IMAGE_SIDE_PX, image.id);
  const swatches = image.palette.map((color) =>
    createElement("i", { style: { background: color }, title: color }),
  );
  const toggleKept = () => applySetEdit(name, isKept ? "release" : "keep");
  const moveBy = (offset) => tryAction("reorder", { name, place: position + offset });
  return createElement(
    isKept ? "li.panel.kept" : "li.panel",
    {},
    createElement(
      "button.image-button",
      { onclick: () => openComparisonDialog(image), "aria-label": `Compare ${name} with its source` },
      createElement("img", { src, alt: "", loading: "lazy" }),
    ),
    createRow(
      createElement("b.grow.truncated", {}, `${position}. ${name}`),
      createElement(".palette", {}, swatches),
    ),
    createElement(
      ".row.compact",
      {},
      createItemButton(isKept ? "Kept" : "Keep", `Keep ${name}`, toggleKept, { ariaPressed: String(isKept) }),
      createItemButton("Reject", `Reject ${name}`, () => applySetEdit(name, "reject")),
      createItemButton("More like it", `More like ${name}`, () => tryAction("more_like", { name })),
      createItemButton("←", `Move ${name} earlier`, () => moveBy(-1), { disabled: position === 1 }),
      createItemButton("→", `Move ${name} later`, () => moveBy(1), { disabled: position === images.length }),
    ),
  );
}

function openComparisonDialog({ name, file, before: sourceFile, credit, resembles: similarFile, id }) {
  const nameInput = createElement("input", { value: name, required: true });
  const createFigure = (caption, imageFile) =>
    createElement(
      "figure",
      {},
      createElement("img", { src: buildSetImageUrl(imageFile, COMPARISON_IMAGE_SIDE_PX, id), alt: caption }),
      createElement("figcaption.caption", {}, caption),
    );
  const sentences = [
    credit && `Credit: ${credit}.`,
    similarFile && `It resembles your ${getFileName(similarFile)}.`,
  ];
  const content = [
    createElement(
      ".comparison",
      {},
      sourceFile && createFigure("Before", sourceFile),
      createFigure("On the screen", file),
    ),
    createElement("p.muted", {}, sentences.filter(Boolean).join(" ")),
    createLabeledControl("Name, for cues", nameInput),
  ];
  openFormDialog(name, content, async () => {
    if (nameInput.value !== name) await runAction("rename", { name, to: nameInput.value });
  });
}
