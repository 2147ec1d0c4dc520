// The inputs. A text box holds each value, and its slider only types into it.

import { byId, element } from "./elements.js";
import { hasBudget, hasTargets, isPasted, isServing } from "./questions.js";
import { mostClusters, singleInputs } from "./state.js";

const form = byId("inputs");
const links = ["nic", "nvlink", "oversubscription"];
let presets;

const controlsNamed = (name) => [...form.querySelectorAll(`[name=${name}]`)];
const fieldOf = (control) => control.closest(".field");
const stopsOf = (field) => field.dataset.stops.split(" ").map((stop) => (stop === "-" ? "" : stop));
const presetNamed = (group, name) => presets[group].find((preset) => preset.name === name);

/** Only good enough to place a slider. The server reads the value itself. */
function roughSize(text) {
  const [, number, prefix, perSecond] = text.replace(/[_,\s]/g, "").match(/^([\d.]*)([kmgbt]?)(b\/s|bps)?/i);
  const scale = { k: 1e3, m: 1e6, g: 1e9, b: 1e9, t: 1e12 }[prefix.toLowerCase()] ?? 1;
  return Number(number) * scale * (perSecond?.startsWith("B") ? 8 : 1);
}

function addSlider(field) {
  const [box, stops] = [field.querySelector("input"), stopsOf(field)];
  const slider = element("input", { type: "range", min: 0, max: stops.length - 1, ariaLabel: box.parentElement.textContent.trim() });
  slider.addEventListener("input", () => { box.value = stops[slider.value]; });
  box.parentElement.after(slider);
}

function placeSlider(field) {
  const [box, slider] = field.querySelectorAll("input");
  const text = box.value || box.placeholder;
  const distances = stopsOf(field).map((stop) => Math.abs(Math.log((roughSize(stop) || 1e-9) / (roughSize(text) || 1e-9))));
  slider.value = distances.indexOf(Math.min(...distances));
  slider.ariaValueText = text;
  field.classList.toggle("unset", box.value === "");
}

function addOptions(select, group) {
  select.append(...presets[group].map(({ name, description }) => element("option", { value: name, title: description }, name)));
}

/** A value that an address gives is kept even if it is not on offer, so that it gets its error. */
function setValue(control, value) {
  if (control instanceof HTMLSelectElement && ![...control.options].some((option) => option.value === value)) {
    control.append(element("option", { value }, value));
  }
  control.value = value;
}

function addCluster({ name, price }) {
  const row = byId("cluster").content.firstElementChild.cloneNode(true);
  addOptions(row.querySelector("select"), "clusters");
  setValue(row.querySelector("select"), name);
  row.querySelector("[name=price]").value = price;
  addSlider(row.querySelector("[data-stops]"));
  row.querySelector(".remove").onclick = () => {
    row.remove();
    byId("add-cluster").disabled = false;
    byId("add-cluster").focus();
    form.dispatchEvent(new Event("input", { bubbles: true }));
  };
  byId("clusters").append(row);
  return row;
}

function addUnusedCluster() {
  const used = controlsNamed("cluster").map(({ value }) => value);
  const offered = ["dgx-h100", "dgx-b200", "dgx-h200", "gb200-nvl72", "dgx-b300", "mi355x", "gb300-nvl72", "dgx-a100"];
  addCluster({ name: offered.find((name) => !used.includes(name)), price: "" }).querySelector("select").focus();
  form.dispatchEvent(new Event("input", { bubbles: true }));
}

export function setUpForm(given, onChange) {
  presets = given;
  addOptions(form.elements.model, "models");
  addOptions(form.elements.software, "software");
  form.querySelectorAll("[data-stops]").forEach(addSlider);
  byId("add-cluster").onclick = addUnusedCluster;
  byId("own-links").onclick = () => {
    for (const name of links) form.elements[name].value = "";
    onChange();
  };
  for (const pair of [["batch", "batch_tokens"], ["rate", "concurrency"]]) {  // each takes the other's place
    const boxes = pair.map((name) => form.elements[name]);
    boxes.forEach((box, index) => fieldOf(box).addEventListener("input", () => { boxes[1 - index].value = ""; }));
  }
  document.addEventListener("input", onChange);  // the curve's switch lies outside the form
  form.addEventListener("submit", (event) => event.preventDefault());
}

export function readForm() {
  const state = Object.fromEntries(singleInputs.map((name) => [name, form.elements[name].value]));
  if (!isPasted(state)) state.config = "";
  const prices = controlsNamed("price");
  state.clusters = controlsNamed("cluster").map(({ value }, index) => ({ name: value, price: prices[index].value }));
  return state;
}

export function writeForm(state) {
  for (const name of singleInputs) setValue(form.elements[name], state[name]);
  byId("clusters").replaceChildren();
  state.clusters.forEach(addCluster);
}

/** An empty box is what the search finds. */
function decorateService(state) {
  const [hasLoad, hasGpus] = [state.rate + state.concurrency, state.service_gpus].map((text) => text.trim() !== "");
  form.elements.rate.placeholder = hasLoad ? "" : "the most";
  form.elements.service_gpus.placeholder = hasLoad ? "the fewest" : "chosen";
  form.elements.percentile.disabled = !hasTargets(state);
  byId("service-hint").textContent = hasLoad && hasGpus ? "Clear the GPUs to find the fewest, or the load to find the most." : "";
}

/** What follows from the values: descriptions, the shown cluster's own links, and the sliders' places. */
export function decorateForm(state) {
  for (const part of document.querySelectorAll("[data-for]")) part.hidden = part.dataset.for !== state.question;
  decorateService(state);
  form.elements.set.placeholder = isServing(state) ? "software.kv_cache=fp8\ntraffic.cached=0.5" : "layout={tensor: 8, ring: 8}\nsoftware.recompute=full";
  const describe = (select, group) => {
    fieldOf(select).querySelector("small").textContent = presetNamed(group, select.value)?.description ?? "";
  };
  describe(form.elements.model, "models");
  for (const select of controlsNamed("cluster")) describe(select, "clusters");
  fieldOf(form.elements.config).hidden = !isPasted(state);
  form.elements.batch.placeholder = state.batch_tokens === "" ? "chosen" : "";
  const isPriced = state.clusters.some(({ price }) => price !== "");
  byId("budget-hint").textContent = state.kind === "attention" ? "One attention layer has no budget or cost."
    : isPriced && !hasBudget(state) ? "Give a budget to see what it costs." : "";
  const own = presetNamed("clusters", state.clusters[state.shown].name);
  for (const name of links) form.elements[name].placeholder = own?.[name] ?? "";
  byId("add-cluster").disabled = state.clusters.length >= mostClusters;
  byId("own-links").ariaDisabled = links.every((name) => state[name] === "");
  form.querySelectorAll("[data-stops]").forEach(placeSlider);
}

export function clearErrors() {
  for (const message of form.querySelectorAll(".error")) message.remove();
  for (const control of form.querySelectorAll("[aria-invalid]")) {
    control.removeAttribute("aria-invalid");
    control.removeAttribute("aria-describedby");
  }
}

export function showError({ input, index = 0, text }) {
  const control = input && controlsNamed(input)[index];
  if (!control || control.ariaInvalid) return;
  const id = `error-${input}-${index}`;
  fieldOf(control).append(element("p", { id, className: "error", role: "alert" }, text));
  control.ariaInvalid = true;
  control.setAttribute("aria-describedby", id);
}
