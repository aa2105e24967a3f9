// The Desks page: adds, edits and tests the show's outputs.

import { createElement, renderIfChanged, setChildren, setText } from "../../shared/dom.js";
import { joinParts } from "../../shared/text.js";
import { createField, createFields, findSchema, findSchemas } from "../components/schema_form.js";
import { createConsoleStepFields } from "../components/step_editor.js";
import {
  createButton,
  createHeading,
  createItemButton,
  createLabeledControl,
  createRow,
  createStack,
  openFormDialog,
} from "../components/widgets.js";
import { editShow, formatError, getShowData, runAction, showError, store } from "../store.js";

const OUTPUT_TYPE_LABELS = {
  osc: "Any OSC receiver",
  eos: "ETC Eos",
  grandma3: "grandMA3",
  magicq: "MagicQ",
  qlab: "QLab",
  resolume: "Resolume",
  qlcplus: "QLC+",
  hog4: "Hog 4",
  onyx: "ONYX",
  sacn: "Lamps over sACN",
  artnet: "Lamps over Art-Net",
  midi: "MIDI",
  msc: "MIDI Show Control",
};
const DELIVERY_MESSAGES = {
  sent: "Sent. This desk does not confirm, so watch it.",
  confirmed: "Sent, and the desk confirmed it.",
};

const getOutputs = () => getShowData().outputs ?? {};

/** Create the Desks page. */
export function createConsolesPage() {
  const outputList = createStack();
  const element = createStack(
    createHeading(
      "Connect desks",
      "A lighting desk, a sound or video program, or lamps with no desk at all.",
    ),
    outputList,
    createRow(createButton("Add a desk", () => openOutputDialog(), "primary")),
  );

  function update() {
    renderIfChanged(outputList, getOutputs(), (outputs) => Object.entries(outputs).map(createOutputRow));
  }
  return { element, update };
}

function createOutputRow([name, { type, host, port }]) {
  const subtitle = joinParts(OUTPUT_TYPE_LABELS[type] ?? type, host, port);
  return createElement(
    "section.panel.row",
    {},
    createElement("h3.grow.truncated", {}, name, createElement("span.muted.subtitle", {}, subtitle)),
    createItemButton("Test", `Test ${name}`, () => openTestDialog(name)),
    createItemButton("Edit", `Edit ${name}`, () => openOutputDialog(name)),
    createItemButton("Remove", `Remove ${name}`, () => editShow(["outputs", name], null).catch(showError)),
  );
}

// An unknown `type` gets the schema of a generic OSC output.
function findOutputSchema(type) {
  return (
    findSchemas("outputs").find((schema) => schema.properties.type.const === type) ?? findOutputSchema("osc")
  );
}

// Without `existingName`, the dialog adds an output.
function openOutputDialog(existingName) {
  const { version } = store.project;
  let draft = structuredClone(existingName ? getOutputs()[existingName] : { type: "osc" });
  const fixtureEntries = Object.entries(draft.fixtures ?? { wash: { address: "1" } });
  const fixtureEditor = createFixtureEditor(fixtureEntries);
  const settingsForm = createStack();
  const nameInput = createElement("input", {
    value: existingName ?? "desk",
    required: true,
    disabled: Boolean(existingName),
  });
  const typeSelect = createElement(
    "select",
    { "aria-label": "Type", value: draft.type, onchange: changeType },
    Object.entries(OUTPUT_TYPE_LABELS).map(([value, text]) => createElement("option", { value }, text)),
  );
  const hasFixtures = () => "fixtures" in findOutputSchema(draft.type).properties;

  function changeType() {
    draft = { type: typeSelect.value };
    renderSettings();
  }

  function renderSettings() {
    const schema = findOutputSchema(draft.type);
    const keys = Object.keys(schema.properties).filter((key) => !["type", "fixtures"].includes(key));
    setChildren(settingsForm, createFields(schema, draft, keys), hasFixtures() && fixtureEditor);
  }

  async function saveOutput() {
    const name = nameInput.value.trim();
    if (!existingName && Object.hasOwn(getOutputs(), name)) {
      throw new Error(`The show has a desk named "${name}" already.`);
    }
    const fixtures = hasFixtures() ? Object.fromEntries(fixtureEntries) : undefined;
    await editShow(["outputs", name], { ...draft, fixtures }, version);
  }

  renderSettings();
  const header = createElement(
    ".fields",
    {},
    createLabeledControl("Name", nameInput),
    createLabeledControl("Type", typeSelect),
  );
  openFormDialog(existingName ? `Edit ${existingName}` : "Add a desk", [header, settingsForm], saveOutput);
}

// The editor mutates `entries`, an array of `[name, settings]` pairs.
function createFixtureEditor(entries) {
  const schema = findSchema("outputs", "fixtures");
  const element = createStack();

  function createFixtureRow(entry, index) {
    const [name, settings] = entry;
    const nameInput = createElement("input", { value: name, required: true });
    nameInput.addEventListener("input", () => (entry[0] = nameInput.value));
    return createElement(
      ".fields",
      {},
      createLabeledControl("Fixture", nameInput),
      createField(schema, settings, "address"),
      createField(schema, settings, "channels", { suggestions: ["dimmer", "rgb", "rgbw"] }),
      createButton("Remove", () => removeFixture(index), "small"),
    );
  }

  function addFixture() {
    entries.push(["", {}]);
    renderFixtures();
  }

  function removeFixture(index) {
    entries.splice(index, 1);
    renderFixtures();
  }

  function renderFixtures() {
    setChildren(
      element,
      entries.map(createFixtureRow),
      createRow(createButton("Add a fixture", addFixture, "small")),
    );
  }

  renderFixtures();
  return element;
}

function openTestDialog(name) {
  const draft = { to: name };
  const resultText = createElement("p", { role: "status" });
  const runTest = async (step) => {
    setText(resultText, "Trying…");
    setText(resultText, await runAction("try_desk", { name, step }).then(formatTestResult, formatError));
  };
  openFormDialog(`Test ${name}`, [
    createElement(
      "p.muted",
      {},
      "Sending really works the desk. Checking the connection changes nothing on it.",
    ),
    createConsoleStepFields(draft),
    createRow(
      createButton("Send it", () => runTest(draft), "primary"),
      createButton("Check the connection", () => runTest(null)),
    ),
    resultText,
  ]);
}

function formatTestResult({ health, delivery }) {
  if (delivery) return DELIVERY_MESSAGES[delivery.state] ?? `Not confirmed: ${delivery.reason}`;
  return health.state === "up" ? "Connected." : health.detail;
}
