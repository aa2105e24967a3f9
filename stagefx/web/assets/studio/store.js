// The studio page's copy of the server's state, and the requests that change it.

import { showToast } from "../shared/dom.js";
import { capitalize } from "../shared/text.js";
import { buildUrl } from "../shared/websocket_client.js";

const MAX_LISTED_UPLOAD_ERRORS = 4;

/** `config` is constant, `project` mirrors the files on disk, and `state` arrives over the WebSocket. */
export const store = { config: null, project: null, state: null, onChange() {} };

let lastRequestNumber = 0;
let storedRequestNumber = 0;

/** A rejected request. `code` identifies the error, and `remedy` says what the user can do, if anything. */
class RequestError extends Error {
  constructor({ code, message, remedy }) {
    super(message);
    this.code = code;
    this.remedy = remedy;
  }
}

async function fetchJson(path, query, options) {
  const response = await fetch(buildUrl(path, query), options).catch(() => {
    throw new RequestError({
      code: "unreachable",
      message: "stagefx cannot be reached, so nothing was done",
    });
  });
  if (response.ok) return response.json();
  const isJson = response.headers.get("Content-Type")?.startsWith("application/json");
  throw new RequestError(isJson ? await response.json() : { code: "http", message: await response.text() });
}

function decodeProject(response) {
  return {
    fileName: response.file,
    text: response.text,
    version: response.version,
    undoCount: response.undo,
    redoCount: response.redo,
    showData: response.data ?? {},
    errors: response.mistakes,
    warnings: response.warnings,
    partsByPoseName: response.taught,
    examplesByPart: response.lessons,
    uploadsByCategory: response.shelves,
    backgroundSet: response.set,
    rehearsal: response.rehearsal,
    archiveName: response.archive,
  };
}

/** Store the WebSocket state `message`. */
export function setState(message) {
  const { revision, jobs, camera, stage } = message;
  store.state = {
    revision,
    jobs,
    camera: camera && { errorMessage: camera.trouble, performers: camera.figures },
    operatorUrl: stage.address,
    isTestCardVisible: stage.card,
    exitMessage: stage.last_words,
  };
}

/** Fetch the project and call `store.onChange`. A response older than the stored one is discarded. */
export async function refreshProject() {
  const requestNumber = ++lastRequestNumber;
  store.config ??= await fetchJson("/basics");
  const response = await fetchJson("/project");
  if (requestNumber > storedRequestNumber) {
    storedRequestNumber = requestNumber;
    store.project = decodeProject(response);
  }
  store.onChange();
}

/** Run the server's action `name` with `parameters`, refresh the project, and return the result. */
export async function runAction(name, parameters = {}) {
  const result = await fetchJson(`/do/${name}`, {}, { method: "POST", body: JSON.stringify(parameters) });
  await refreshProject();
  return result;
}

/** Run the server's action `name` with `parameters`, and show any error instead of rejecting. */
export const tryAction = (name, parameters) => runAction(name, parameters).catch(showError);

/** Set `keyPath` to `value`, or remove it if `value` is null. Reject unless the file is at `version`. */
export function editShow(keyPath, value, version = store.project.version) {
  return runAction("edit", { version, where: keyPath, value });
}

/** Return the message of `error`, followed by its remedy if it has one. */
export const formatError = (error) => [error.message, error.remedy].filter(Boolean).join("; ");

/** Show `error` as a notification. */
export const showError = (error) => showToast(capitalize(formatError(error)));

/** Return the show file's parsed YAML, which is unvalidated, and empty after a syntax error. */
export const getShowData = () => store.project.showData;

/** Return the names of the images in the show's background set. */
export const getBackgroundNames = () => store.project.backgroundSet.pictures.map((image) => image.name);

/** Return `value` as an array, since the show file may give one item without a list. */
export const toArray = (value) => [value ?? []].flat();

/** Return the URL of a thumbnail of `file`, with the options in `query`. */
export const buildThumbnailUrl = (file, query = {}) => buildUrl("/picture", { file, ...query });

/** Upload `files` to the destination in `query`, continuing after errors. Return the number accepted. */
export async function uploadFiles(files, query, onProgress) {
  const errorMessages = [];
  for (const [index, file] of files.entries()) {
    onProgress(`Sending ${index + 1} of ${files.length}…`);
    try {
      await fetchJson("/upload", { ...query, name: file.name }, { method: "PUT", body: file });
    } catch (error) {
      errorMessages.push(formatError(error));
    }
  }
  if (errorMessages.length) showUploadErrors([...new Set(errorMessages)]);
  await refreshProject();
  return files.length - errorMessages.length;
}

function showUploadErrors(messages) {
  const lines = messages.slice(0, MAX_LISTED_UPLOAD_ERRORS);
  if (messages.length > lines.length) lines.push(`and ${messages.length - lines.length} more`);
  showToast(lines.join("\n"));
}
