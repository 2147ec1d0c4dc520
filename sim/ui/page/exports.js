// What leaves the page: text for the clipboard, and files, which the browser writes.

import { byId, element } from "./elements.js";

let fading;

/** A notice of work under way stays until the next. */
export function notify(text) {
  byId("notice").textContent = text;
  clearTimeout(fading);
  if (text.endsWith(".")) fading = setTimeout(() => notify(""), 5000);
}

export async function copy(text, what) {
  try {
    await navigator.clipboard.writeText(text);
    notify(`Copied ${what}.`);
  } catch {
    notify(`The browser keeps its clipboard shut. Select ${what} on the page instead.`);
  }
}

export function save(name, text) {
  const href = URL.createObjectURL(new Blob([text], { type: "application/octet-stream" }));
  element("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
  notify(`Saved ${name}.`);
}
