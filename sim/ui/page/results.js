// The answer, the curve and the details. A part is marked stale from the moment that it no longer answers the inputs.

import { button, byId, element } from "./elements.js";
import { copy } from "./exports.js";
import { partsOf, replaceContent } from "./report_parts.js";

const sectionsOf = { step: ["summary", "details"], curve: ["curve"] };
const drawn = { step: null, curve: null };
const isStale = { step: true, curve: true };

/** The reply that a part shows, unless that is stale. */
export const currentReply = (part) => (isStale[part] ? null : drawn[part]);

function setStale(part, stale) {
  isStale[part] = stale;
  for (const id of sectionsOf[part]) {
    byId(id).classList.toggle("stale", stale);
    byId(id).ariaBusy = stale;
    byId(id).inert = stale;
  }
  for (const action of document.querySelectorAll(`[data-needs=${part}]`)) action.ariaDisabled = stale;
}

function setBanner(mood, status, answer = byId("answer").textContent) {
  byId("banner").className = mood;
  byId("status").textContent = status;
  byId("answer").textContent = answer;
}

export function showStepPending(status) {
  setStale("step", true);
  setBanner("stale", status);
}

export function showCurvePending(why = "Searching the layouts of each count…") {
  setStale("curve", true);
  byId("curve").dataset.why = why;
}

export function showStepError(message) {
  setStale("step", true);
  setBanner("negative", "no answer", message);
  showCurvePending("Not for these inputs");
}

function withCopyButton(settings) {
  const lines = settings.textContent.slice(settings.textContent.indexOf("\n") + 1);  // the first is its title
  return [settings, button("Copy the settings", () => copy(lines, "the settings"))];
}

function launchSection(closing) {
  const folded = closing.find((part) => part.matches("details") && / settings for /.test(part.firstChild.textContent));
  return folded ? [element("h2", {}, "Launch settings"), ...withCopyButton(Object.assign(folded.querySelector("pre"), { id: "launch" }))] : [];
}

const commandSection = ({ command }) => [element("h2", {}, "The command"), element("pre", { id: "command" }, command)];

/** Gives the parts of its report, unless they are drawn already. */
function takeAnswer(reply, subject) {
  const parts = partsOf(reply);
  const beyond = reply.result.outside_validation.length > 0 ? " · beyond the validated runs" : "";
  setBanner(parts.isNegative ? "negative" : "positive", subject + beyond, parts.answer);
  setStale("step", false);
  if (drawn.step === reply) return null;
  drawn.step = reply;
  return parts;
}

export function showService(reply) {
  const parts = takeAnswer(reply, "a service under load");
  if (!parts) return;
  const details = parts.sections.flat().flatMap((part) => (part.matches("pre") ? withCopyButton(part) : [part]));
  replaceContent(byId("summary"), parts.opening);
  replaceContent(byId("details"), [...details, ...commandSection(reply)]);
}

export function showStep(reply) {
  const parts = takeAnswer(reply, "one step");
  if (!parts) return;
  const { isNegative, opening, sections, closing } = parts;
  const assumptions = sections.pop();
  const breakdowns = sections.flat().filter((part) => part.querySelector(":is([aria-label^=Time], [aria-label=Memory])"));
  for (const figure of breakdowns) figure.classList.toggle("half", !isNegative);  // they are neighbours if it fits
  const remedies = reply.result.remedies.length > 0 ? sections.shift() : [];
  replaceContent(byId("summary"), [...opening, ...remedies]);
  replaceContent(byId("details"), [...sections.flat(), ...launchSection(closing), ...assumptions, ...commandSection(reply)]);
}

export function showCurve(reply, hint) {
  setStale("curve", false);
  if (drawn.curve !== reply) {
    drawn.curve = reply;
    const { answer, opening, sections } = partsOf(reply);
    // The chart goes before any ranking, and its own rows are folded away. The switch stands in for its heading.
    const [, ...charted] = sections.at(-1)?.some((part) => part.matches("figure")) ? sections.pop() : [];
    const only = (selector) => charted.filter((part) => part.matches(selector));
    const folded = element("details", { open: byId("curve").querySelector("details")?.open },
      element("summary", {}, charted.length > 0 ? "Each count's layout and figures, and the command" : "The command"), ...only(".table"),
      element("pre", { id: "curve-command" }, reply.command));
    replaceContent(byId("curve"), [element("p", { className: "lead" }, answer), element("p", { id: "curve-hint" }),
      ...opening.filter((part) => !part.matches(".tiles")), ...only("figure"), ...sections.flat(),
      ...only(":not(figure, .table)"), folded]);
  }
  Object.assign(byId("curve-hint"), { textContent: hint, hidden: hint === "" });
}

export function showCurveError(message) {
  drawn.curve = null;
  replaceContent(byId("curve"), [element("p", { className: "error", role: "alert" }, `There is no curve: ${message}`)]);
  setStale("curve", false);
  for (const action of document.querySelectorAll("[data-needs=curve]")) action.ariaDisabled = true;
}
