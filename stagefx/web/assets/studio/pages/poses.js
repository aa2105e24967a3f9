// The Poses page: adds and removes training examples, and shows live recognition results.

import { ACCEPT_SCORE, getRecognizedNames } from "../../shared/camera_view.js";
import { createElement, renderIfChanged, setText } from "../../shared/dom.js";
import { formatCount, getFileName } from "../../shared/text.js";
import { createCameraPanel } from "../components/camera_panel.js";
import { ExampleRecorder, PART_LABELS } from "../components/example_recorder.js";
import { createJobStatus } from "../components/job_status.js";
import {
  createHeading,
  createItemButton,
  createPanel,
  createRow,
  createStack,
} from "../components/widgets.js";
import { buildThumbnailUrl, store, tryAction } from "../store.js";

/** Create the Poses page. */
export function createPosesPage() {
  const recorder = new ExampleRecorder();
  const cameraPanel = createCameraPanel(recorder.countdown);
  const jobStatus = createJobStatus("teach");
  const recognitionText = createElement("b");
  const scoreMeter = createElement("progress", {
    max: 1,
    value: 0,
    "aria-label": "Score of the nearest pose",
  });
  const recognitionRow = createRow(createElement("span.caption", {}, "Live"), recognitionText);
  const poseList = createStack();
  const element = createStack(
    createHeading("Teach your poses", "Best in costume, under show light, from the show's camera."),
    createElement(
      ".split",
      {},
      createStack(cameraPanel.element, createElement(".panel.stack", {}, recognitionRow, scoreMeter)),
      createPanel("New example", recorder.controls, jobStatus.element),
    ),
    poseList,
  );

  function update() {
    for (const component of [cameraPanel, jobStatus, recorder]) component.update();
    const { text, score } = summarizeRecognition(store.state.camera);
    setText(recognitionText, text);
    scoreMeter.value = score;
    scoreMeter.classList.toggle("good", score >= ACCEPT_SCORE);
    const { examplesByPart, partsByPoseName } = store.project;
    renderIfChanged(poseList, [examplesByPart, partsByPoseName], () =>
      createPoseCards(store.project, recorder),
    );
  }
  return { element, update, setFrame: cameraPanel.setFrame };
}

function summarizeRecognition(camera) {
  if (!camera) return { text: "Turn the camera on to try your poses", score: 0 };
  if (!camera.performers.length) return { text: "Nobody is in view", score: 0 };
  const matches = camera.performers.flatMap((performer) => performer.matches);
  const [bestMatch] = matches.sort((first, second) => second.score - first.score);
  if (!bestMatch) return { text: "Seen, with nothing taught yet", score: 0 };
  const names = [...new Set(camera.performers.flatMap(getRecognizedNames))];
  const text = names.length ? `Recognised: ${names.join(", ")}` : `No pose; the nearest is ${bestMatch.name}`;
  return { text, score: bestMatch.score };
}

function createPoseCards({ examplesByPart, partsByPoseName }, recorder) {
  const poses = Object.entries(examplesByPart).flatMap(([part, examples]) =>
    examples.poses.map((pose) => ({ part, ...pose })),
  );
  const externalNames = Object.keys(partsByPoseName).filter(
    (name) => !poses.some((pose) => pose.name === name),
  );
  const generalWarnings = Object.values(examplesByPart).flatMap((examples) => examples.warnings);
  return [
    generalWarnings.map((warning) => createElement("p.warn", {}, warning)),
    poses.map((pose) => createPoseCard(pose, recorder)),
    externalNames.length > 0 &&
      createElement("p.muted", {}, `From the show's other files: ${externalNames.join(", ")}`),
  ];
}

function createPoseCard({ part, name, examples, warnings }, recorder) {
  const subtitle = `${PART_LABELS[part]} · ${formatCount(examples.length, "example")}`;
  return createElement(
    "section.panel.stack",
    { "aria-label": name },
    createRow(
      createElement("h3.grow.truncated", {}, name, createElement("span.muted.subtitle", {}, subtitle)),
      createItemButton("Add examples", `Add examples of ${name}`, () => recorder.selectPose(part, name)),
      createItemButton("Remove", `Remove ${name}`, () => tryAction("forget", { part, name })),
    ),
    warnings.map((warning) => createElement("p.warn", {}, warning)),
    createElement(
      "ul.thumbnails",
      {},
      examples.map((example) => createExampleItem(part, name, example)),
    ),
  );
}

function createExampleItem(part, name, { file, warnings }) {
  const removeExample = () => tryAction("forget", { part, name, file });
  return createElement(
    warnings.length ? "li.has-warning" : "li",
    {},
    createElement("img", { src: buildThumbnailUrl(file), alt: getFileName(file), loading: "lazy" }),
    createItemButton("×", `Remove ${getFileName(file)} from ${name}`, removeExample),
    warnings.map((warning) => createElement("small.warn", {}, `This ${warning}`)),
  );
}
