// A file input that also accepts dropped files and directories.

import { createElement, setText } from "../../shared/dom.js";
import { showError, uploadFiles } from "../store.js";

/** Create a drop zone. `getQuery()` returns the upload's destination, or throws if it is incomplete. */
export function createDropZone(label, getQuery, onUploaded = () => {}) {
  const statusText = createElement("span", {}, label);
  const input = createElement("input", { type: "file", multiple: true, "aria-label": label });
  const zone = createElement("label.drop-zone", {}, input, statusText);

  async function sendFiles(pendingFiles) {
    try {
      const query = getQuery();
      const acceptedCount = await uploadFiles(await pendingFiles, query, (text) => setText(statusText, text));
      if (acceptedCount) await onUploaded(query);
    } catch (error) {
      showError(error);
    }
    setText(statusText, label);
    input.value = "";
  }

  input.addEventListener("change", () => sendFiles([...input.files]));
  zone.addEventListener("dragover", (event) => {
    event.preventDefault();
    zone.classList.add("drag-over");
  });
  zone.addEventListener("dragleave", () => zone.classList.remove("drag-over"));
  zone.addEventListener("drop", (event) => {
    event.preventDefault();
    zone.classList.remove("drag-over");
    sendFiles(collectDroppedFiles(event.dataTransfer));
  });
  return zone;
}

async function collectDroppedFiles(dataTransfer) {
  // The items are readable only until the event handler returns, so all are read before the first await.
  const fileLists = [...dataTransfer.items].map((item) => {
    const entry = item.webkitGetAsEntry();
    return entry ? listFilesRecursively(entry) : (item.getAsFile() ?? []);
  });
  return (await Promise.all(fileLists)).flat();
}

async function listFilesRecursively(entry) {
  if (entry.name.startsWith(".")) return [];
  if (entry.isFile) return [await new Promise((resolve, reject) => entry.file(resolve, reject))];
  const reader = entry.createReader();
  const files = [];
  while (true) {
    const batch = await new Promise((resolve, reject) => reader.readEntries(resolve, reject));
    if (!batch.length) return files;
    for (const child of batch) files.push(...(await listFilesRecursively(child)));
  }
}
