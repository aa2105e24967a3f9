// The cue list, and the previews of the current and the next projected image.

import { createElement, getElement, renderIfChanged, setChildren } from "../shared/dom.js";
import { buildUrl } from "../shared/websocket_client.js";

const VIDEO_SUFFIX_PATTERN = /^\.(mp4|mov|m4v|webm|mkv)$/;

/** The view of one revision of the cue sheet. */
export class CueListView {
  #cueSheet;
  #listElement = getElement("cues");
  #highlightedIndex;

  /** Render `cueSheet`. A click on a row calls `onSelect(cue)`; without `onSelect`, rows are disabled. */
  constructor(cueSheet, onSelect) {
    this.#cueSheet = cueSheet;
    const rows = cueSheet.cues.map((cue) => createCueRow(cue, onSelect));
    const placeholder = createElement("li.muted", {}, "This show has no cue list.");
    setChildren(this.#listElement, rows.length ? rows : placeholder);
  }

  get isEmpty() {
    return this.#cueSheet.cues.length === 0;
  }

  /** Highlight the standby cue of `snapshot`, and update the previews. */
  update(snapshot) {
    const { cues } = this.#cueSheet;
    const matchIndex = cues.findIndex((cue) => cue.number === snapshot.cues.standby);
    const standbyIndex = matchIndex < 0 ? cues.length : matchIndex;
    this.#highlightRow(standbyIndex);

    const blankLabel = snapshot.cues.blackout ? "Blackout" : "Black";
    this.#renderPreview("now", "On screen", snapshot.projector.file, blankLabel);
    const nextCue = cues.slice(standbyIndex).find((cue) => cue.picture);
    if (nextCue) this.#renderPreview("next", `Next, cue ${nextCue.number}`, nextCue.picture, "Black");
    else this.#renderPreview("next", "Next", null, "No change");
  }

  #highlightRow(standbyIndex) {
    if (standbyIndex === this.#highlightedIndex || this.isEmpty) return;
    this.#highlightedIndex = standbyIndex;
    const rows = [...this.#listElement.children];
    for (const [index, row] of rows.entries()) {
      row.classList.toggle("past", index < standbyIndex);
      row.setAttribute("aria-current", index === standbyIndex ? "step" : "false");
    }
    this.#listElement.scrollTop = rows[Math.max(0, standbyIndex - 1)].offsetTop;
  }

  #renderPreview(elementId, caption, imageKey, blankLabel) {
    const image = this.#cueSheet.pictures[imageKey];
    renderIfChanged(getElement(elementId), [caption, imageKey, image, blankLabel], () => [
      createElement("figcaption.caption.truncated", {}, caption),
      image ? createMediaElement(imageKey, image.suffix) : createElement(".screen"),
      createElement("p.truncated", {}, image?.name ?? blankLabel),
    ]);
  }
}

function createCueRow(cue, onSelect) {
  const button = createElement(
    "button",
    { onclick: () => onSelect(cue), disabled: !onSelect },
    createElement("b.truncated", {}, cue.number),
    createElement("span.truncated", {}, cue.label || "Cue"),
    createElement("small.truncated", {}, `On ${cue.when || "GO"}`),
    createElement("small.truncated", {}, cue.does.join(" · ")),
  );
  return createElement("li", {}, button);
}

function createMediaElement(imageKey, suffix) {
  const selector = VIDEO_SUFFIX_PATTERN.test(suffix) ? "video.screen" : "img.screen";
  return createElement(selector, { src: buildUrl("/picture", { key: imageKey }), alt: "" });
}
