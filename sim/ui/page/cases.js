// The table of each chosen cluster and each pinned case.

import { button, byId, element } from "./elements.js";
import { configName, isPasted, isServing } from "./questions.js";
import { partsOf } from "./report_parts.js";
import { inputsOf } from "./state.js";

const phrases = {
  model: (text) => text, context: (text) => `${text} tokens`, gpus: (text) => `${text} GPUs`,
  batch: (text) => text && `batch ${text}`, batch_tokens: (text) => text && `${text} tokens a step`,
  tokens: (text) => (text ? `${text} budget` : "no budget"),
  nic: (text) => (text ? `NICs at ${text}` : "its own NICs"), nvlink: (text) => (text ? `NVLink at ${text}` : "its own NVLink"),
  oversubscription: (text) => (text ? `oversubscribed ${text}:1` : "its own oversubscription"),
  kind: (text) => text, precision: (text) => text || "default precision", software: (text) => text || "default framework",
  prompt: (text) => `prompts of ${text}`, output: (text) => `outputs of ${text}`, engine: (text) => text,
  rate: (text) => text && `a rate of ${text}`, concurrency: (text) => text && `${text} clients`,
  service_gpus: (text) => (text ? `${text} GPUs` : "any number of GPUs"),
  max_ttft: (text) => `${text || "any time"} to the first token`, max_tpot: (text) => `${text || "any time"} a token`,
  percentile: (text) => (text === "mean" ? "targets for the mean" : `targets for ${text}%`),
  set: (text) => text || "no other keys",
};

function differences(pinned, state) {
  const found = Object.keys(phrases).filter((name) => inputsOf(state).includes(name) && pinned[name] !== state[name])
    .map((name) => phrases[name](name === "model" && isPasted(pinned) ? configName(pinned) : pinned[name]));
  if (isPasted(pinned) && isPasted(state) && pinned.config !== state.config) found.unshift(configName(pinned));
  return found.filter(Boolean).join(", ");
}

const ratioText = (ratio) => (ratio < 0.1 ? ratio.toPrecision(2) : ratio.toFixed(2));
const kindOf = ({ result }) => result.scenario.workload.kind;
const isMemory = (label) => label.startsWith("memory");
const tileCache = new WeakMap();

function tilesOf(reply) {
  if (!tileCache.has(reply)) tileCache.set(reply, partsOf(reply).tiles);
  return tileCache.get(reply);
}

const cell = (value, ...details) =>
  element("td", {}, element("b", {}, value), ...details.filter(Boolean).map((detail) => element("small", {}, detail)));

function figureCells(reply, labels, shown) {
  const { verdict, outside_validation: beyond, tokens_per_s: rate } = reply.result;
  // A decoded token is not the work of a trained one.
  const isComparable = reply !== shown && shown?.result?.tokens_per_s && kindOf(shown) === kindOf(reply);
  return labels.map((label, column) => {
    const tile = tilesOf(reply).find((one) => one.label === label);
    if (!tile) return cell(column === 0 && verdict === "does_not_fit" ? "does not fit" : "");
    if (isMemory(label)) return cell(tile.value, verdict.replaceAll("_", " "));
    const ratio = label === "tokens a second" && isComparable ? `${ratioText(rate / shown.result.tokens_per_s)} times the shown case` : "";
    const mark = tile === tilesOf(reply)[0] && beyond.length > 0 ? `Not validated: ${beyond.join(", ")}` : "";
    return cell(tile.value, ratio, tile.detail, mark);
  });
}

function serviceCells(reply, labels) {
  const { fits, sustained, meets_targets: meetsTargets, outside_validation: beyond } = reply.result;
  const marks = [sustained && !meetsTargets && "Misses the targets", beyond.length > 0 && `Not validated: ${beyond.join(", ")}`];
  return labels.map((label, column) => {
    const tile = tilesOf(reply).find((one) => one.label === label);
    if (!tile) return cell(column === 0 && !fits ? "does not fit" : "");
    return cell(tile.value, tile.detail, ...(column === 0 ? marks : []));
  });
}

function nameCell({ state: own, index, pin, reply }, state, actions) {
  const { name, price } = own.clusters[index];
  const priced = price && `at ${price} a GPU-hour`;
  // Each row's search chooses its own, so their step times may be of unequal work.
  const batch = reply?.result && !isServing(own) && `${own.batch}${own.batch_tokens}`.trim() === "" && `at a batch of ${reply.result.batch}`;
  if (pin === undefined) {
    const look = { id: `show-${index}`, className: "name", title: "Show its details", ariaPressed: index === state.shown };
    return cell(button(name, () => actions.show(index), look), batch, priced);
  }
  const made = cell(`Pinned: ${name}`, differences(own, state), batch, priced);
  const id = state.pins.indexOf(pin);
  made.append(element("div", {}, button("Restore", () => actions.restore(pin), { id: `restore-${id}` }),
    button("Unpin", () => actions.unpin(pin), { id: `unpin-${id}` })));
  return made;
}

/** Each case is {state, index, pin, reply}, with no reply while that is awaited. */
export function showCases(cases, state, actions) {
  const section = byId("cases");
  if (cases.length < 2) return section.replaceChildren();
  const answered = cases.map(({ reply }) => reply).filter((reply) => reply?.result);
  const fullestFirst = answered.map(tilesOf).sort((a, b) => b.length - a.length);
  const labels = [...new Set(fullestFirst.flat().map(({ label }) => label))];
  if (labels.length === 0) labels.push("");
  const rows = cases.map((one) => {
    const figures = one.reply?.result ? (isServing(state) ? serviceCells : figureCells)(one.reply, labels, cases[state.shown].reply)
      : [element("td", { colSpan: labels.length, className: one.reply ? "error" : "awaited" }, one.reply?.error ?? "Updating…")];
    return element("tr", { className: one === cases[state.shown] ? "shown" : "" }, nameCell(one, state, actions), ...figures);
  });
  const head = element("tr", {}, ...["case", ...labels].map((label) => element("th", { scope: "col" }, isMemory(label) ? "memory" : label)));
  const focused = section.contains(document.activeElement) ? document.activeElement.id : null;
  // While rows are awaited the table keeps its height, so that nothing below it jumps.
  const height = cases.some(({ reply }) => !reply) ? section.querySelector("table")?.offsetHeight : 0;
  const table = element("table", {}, head, ...rows);
  if (height) table.style.height = `${height}px`;
  section.replaceChildren(element("div", { className: "table" }, table));
  if (focused !== null) (byId(focused) ?? byId("pin")).focus({ preventScroll: true });
}
