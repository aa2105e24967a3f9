// The studio's entry point: navigation, the header, and updates to the open page.

import { createElement, getElement, setChildren, setText } from "../shared/dom.js";
import { formatCount } from "../shared/text.js";
import { WebSocketClient } from "../shared/websocket_client.js";
import { createBackgroundsPage } from "./pages/backgrounds.js";
import { createConsolesPage } from "./pages/consoles.js";
import { createCuesPage } from "./pages/cues.js";
import { createPosesPage } from "./pages/poses.js";
import { createRehearsalPage } from "./pages/rehearsal.js";
import { createRunPage } from "./pages/run.js";
import { createShowFilePage } from "./pages/show_file.js";
import { createStagePage } from "./pages/stage.js";
import {
  getBackgroundNames,
  getShowData,
  refreshProject,
  setState,
  showError,
  store,
  toArray,
  tryAction,
} from "./store.js";

const STATE_TIMEOUT_MS = 8000;

// `createPage` returns `{element, update}`, with `setFrame` too if the page shows the camera.
// `listItems` returns the items that the navigation link counts.
const ROUTES = [
  {
    hash: "#poses",
    title: "Poses",
    createPage: createPosesPage,
    listItems: () => Object.keys(store.project.partsByPoseName),
  },
  {
    hash: "#backgrounds",
    title: "Backgrounds",
    createPage: createBackgroundsPage,
    listItems: getBackgroundNames,
  },
  { hash: "#stage", title: "Stage", createPage: createStagePage },
  {
    hash: "#desks",
    title: "Desks",
    createPage: createConsolesPage,
    listItems: () => Object.keys(getShowData().outputs ?? {}),
  },
  { hash: "#cues", title: "Cues", createPage: createCuesPage, listItems: () => toArray(getShowData().cues) },
  { hash: "#rehearse", title: "Rehearse", createPage: createRehearsalPage },
  { hash: "#run", title: "Run", createPage: createRunPage },
  { hash: "#file", title: "Show file", createPage: createShowFilePage },
];

const mainElement = document.querySelector("main");
const navigationLinks = ROUTES.map(({ hash, title }) =>
  createElement("a", { href: hash }, title, createElement("small")),
);
const pagesByHash = {};

const getCurrentRoute = () => ROUTES.find((route) => route.hash === location.hash) ?? ROUTES[0];

function renderStudio() {
  if (!store.project || !store.state) return;
  const route = getCurrentRoute();
  const page = (pagesByHash[route.hash] ??= route.createPage());
  if (mainElement.firstChild !== page.element) setChildren(mainElement, page.element);
  updatePreservingFocus(page);
  renderNavigation(route);
  renderHeader(store.project);
}

// If the update replaces the focused element, the element with the same label receives the focus.
function updatePreservingFocus(page) {
  const focusedElement = document.activeElement;
  page.update();
  const label = !focusedElement.isConnected && focusedElement.getAttribute("aria-label");
  if (label) mainElement.querySelector(`[aria-label="${CSS.escape(label)}"]`)?.focus();
}

function renderNavigation(currentRoute) {
  for (const [index, route] of ROUTES.entries()) {
    navigationLinks[index].setAttribute("aria-current", route === currentRoute ? "page" : "false");
    setText(navigationLinks[index].lastChild, String(route.listItems?.().length || ""));
  }
}

function renderHeader({ showData, fileName, errors, undoCount, redoCount }) {
  const showName = String(showData.name ?? fileName);
  setText(getElement("show"), showName);
  setText(document.querySelector("title"), `${showName} · stagefx studio`);
  setText(getElement("verdict"), errors.length ? formatCount(errors.length, "mistake") : "Saved");
  getElement("verdict").className = errors.length ? "bad" : "muted";
  getElement("undo").disabled = !undoCount;
  getElement("redo").disabled = !redoCount;
}

function handleState(message, isFirstState) {
  if (isFirstState || message.revision !== store.state.revision) refreshProject().catch(showError);
  setState(message);
  renderStudio();
}

function handleFrame(bitmap) {
  const page = pagesByHash[getCurrentRoute().hash];
  if (page?.setFrame) page.setFrame(bitmap);
  else bitmap.close();
}

setChildren(document.querySelector("nav"), navigationLinks);
store.onChange = renderStudio;
addEventListener("hashchange", renderStudio);
getElement("undo").addEventListener("click", () => tryAction("undo"));
getElement("redo").addEventListener("click", () => tryAction("redo"));
// By default, a file that is dropped outside a drop zone replaces the page.
for (const type of ["dragover", "drop"]) addEventListener(type, (event) => event.preventDefault());
new WebSocketClient({ stateTimeoutMs: STATE_TIMEOUT_MS, onState: handleState, onFrame: handleFrame });
