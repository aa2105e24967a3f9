// The operator page's modal dialogs.

import { createElement, getElement, setChildren } from "../shared/dom.js";
import { buildUrl } from "../shared/websocket_client.js";

const dialog = getElement("dialog");

/** Return whether a dialog is open, in which case keyboard shortcuts do not apply. */
export const isDialogOpen = () => dialog.open;

/** Offer to move standby to `cue`, and call `sendCommand(event, command, cueNumber)` with the choice. */
export function openJumpDialog(cue, sendCommand) {
  const createClickHandler = (command) => (event) => {
    dialog.close();
    sendCommand(event, command, cue.number);
  };
  const explanation =
    "Neither fires the cue. Starting from it also puts the picture and DMX as they would be by then, " +
    "and stops the music.";
  openDialog(`Cue ${cue.number} ${cue.label}`, createElement("p.muted", {}, explanation), [
    createElement("button.primary", { onclick: createClickHandler("jump") }, "Stand by on it"),
    createElement("button", { onclick: createClickHandler("start_from") }, "Start from it"),
  ]);
}

/** Fetch the operator and view-only links, and show them with QR codes if other devices can use them. */
export async function openShareDialog() {
  const response = await fetch(buildUrl("/share"));
  const { on_network: isOnNetwork, operator, viewer } = await response.json();
  const createColumn = (title, hint, links) =>
    createElement(
      "section.stack",
      {},
      createElement("h3", {}, title),
      createElement("p.muted", {}, hint),
      links.map(({ link: href, code: src }) => [
        isOnNetwork && createElement("img", { src, alt: `QR code: ${title}` }),
        createElement("a", { href, target: "_blank" }, href),
      ]),
    );
  const loopbackNotice = createElement(
    "p",
    {},
    "These links work on this computer only. For a phone, start the show with ",
    createElement("code", {}, "--host 0.0.0.0"),
    ".",
  );
  openDialog("Open this page elsewhere", [
    !isOnNetwork && loopbackNotice,
    createElement(
      ".share-links",
      {},
      createColumn("Operate", "Whoever has this link can press GO.", operator),
      createColumn("View only", "For the wings or the dressing room.", viewer),
    ),
  ]);
}

function openDialog(title, content, buttons = []) {
  const heading = createElement("h2", { id: "dialog-title" }, title);
  const closeButton = createElement("button", { onclick: () => dialog.close() }, "Close");
  const buttonRow = createElement(".row", {}, buttons, closeButton);
  setChildren(dialog, createElement(".stack", {}, heading, content, buttonRow));
  dialog.showModal();
}
