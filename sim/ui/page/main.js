// Follows the inputs: asks for the shown case first, and then for the other cases and a step's curve.

import { showCases } from "./cases.js";
import { byId } from "./elements.js";
import { copy, notify, save } from "./exports.js";
import { clearErrors, decorateForm, readForm, setUpForm, showError, writeForm } from "./form.js";
import { blame, caseQuestion, configName, curveQuestion, faultOf, hasBudget, isFullyPriced, isPasted, isServing } from "./questions.js";
import { currentReply, showCurve, showCurveError, showCurvePending, showService, showStep, showStepError, showStepPending } from "./results.js";
import { ask, cancelAllBut, known } from "./server.js";
import { fragmentOf, mostPins, pinOf, pinsOf, stateOf } from "./state.js";

const settleMs = 120;  // about the time between two keys, or two stops of a slider
const longestFragment = 1e6;  // Firefox refuses an address of over 1 MiB

let state;
let turn = 0;  // of changes; an earlier turn's replies are dropped
let lastStep = { typedGpus: null, gpus: null };

const caseActions = {
  show: (shown) => change({ ...state, shown }),
  unpin: (pin) => change({ ...state, pins: state.pins.filter((other) => other !== pin) }),
  restore: (pin) => load({ ...stateOf(pin), pins: state.pins, curve: state.curve }),
};

function casesOfState() {
  return [...state.clusters.map((_, index) => ({ state, index })), ...pinsOf(state).map((pin) => ({ state: stateOf(pin), index: 0, pin }))]
    .map((one) => ({ ...one, question: caseQuestion(one.state, one.index) }))
    .map((one) => ({ ...one, reply: known(one.question) }));
}

/** Null until a step has told how the command reads the count that was typed. A service's answer has its own. */
const curveOfState = () => (!isServing(state) && lastStep.typedGpus === state.gpus ? curveQuestion(state, lastStep.gpus, true) : null);

function curveHint() {
  if (state.curve === "longest") return state.batch || state.batch_tokens ? "These points choose their own batch, not the one that you set." : "";
  const isPartlyPriced = hasBudget(state) && !isFullyPriced(state) && state.clusters.some(({ price }) => price !== "");
  return isPartlyPriced ? "Give every cluster a price to rank them by cost." : "";
}

async function followCurve(own) {
  const question = curveOfState();
  const reply = await ask(question);
  if (own !== turn) return;
  if (!reply.error) return showCurve(reply, curveHint());
  const fault = blame(question, reply.error);
  if (fault.input === "cluster") showError(fault);
  showCurveError(reply.error);
}

async function followCases(own, cases) {
  for (const one of cases.filter(({ reply }) => !reply)) {
    one.reply = await ask(one.question);
    if (own !== turn) return;
    if (one.reply.error && one.pin === undefined) showError(blame(one.question, one.reply.error));
    showCases(cases, state, caseActions);
  }
}

function refuse(fault, message, cases) {
  showError(fault);
  showStepError(message);
  for (const one of cases) {
    if (one.pin === undefined) one.reply ??= { error: "No answer" };
  }
}

function writeAddress() {
  const fragment = fragmentOf(state);
  const fits = fragment.length <= longestFragment;
  history.replaceState(null, "", fits ? `#${fragment}` : location.pathname);
  if (!fits) notify("These inputs are too long for the address to hold.");
}

async function follow(own, cases) {
  writeAddress();
  const shown = cases[state.shown];
  const fault = faultOf(state);
  const reply = fault ? null : await ask(shown.question);
  if (own !== turn) return;
  clearErrors();
  if (fault) {
    refuse(fault, `To go on, ${fault.text}.`, cases);
  } else if (reply.error) {
    shown.reply = { error: "No answer" };
    refuse(blame(shown.question, reply.error), reply.error, []);
  } else if (isServing(state)) {
    shown.reply = reply;
    showService(reply);
  } else {
    shown.reply = reply;
    lastStep = { typedGpus: state.gpus, gpus: reply.result.scenario.gpus };
    showStep(reply);
  }
  showCases(cases, state, caseActions);
  await Promise.all([followCases(own, cases), reply?.result && !isServing(state) && followCurve(own)]);
  if (own === turn) byId("results").ariaBusy = false;
}

/** Before it returns, whatever no longer holds is marked and its request is cancelled. */
function change(next) {
  state = next;
  const own = ++turn;
  const [cases, curve] = [casesOfState(), curveOfState()];
  cancelAllBut([...cases.map(({ question }) => question), ...(curve ? [curve] : [])]);
  decorateForm(state);
  notify("");
  byId("save-config").hidden = !isPasted(state);
  byId("results").ariaBusy = true;
  if (!cases[state.shown].reply || cases[state.shown].reply !== currentReply("step")) showStepPending(isServing(state) ? "searching the deployments…" : "updating…");
  if (!curve || !known(curve) || known(curve) !== currentReply("curve")) showCurvePending();
  showCases(cases, state, caseActions);
  setTimeout(() => own === turn && follow(own, cases), settleMs);
}

function load(next) {
  writeForm(next);
  change(next);
}

function onInput() {
  const typed = readForm();
  const isSameRows = typed.clusters.length === state.clusters.length;
  const was = state.clusters[state.shown];
  const shown = isSameRows ? state.shown : typed.clusters.findIndex(({ name, price }) => name === was.name && price === was.price);
  change({ ...typed, shown: Math.max(0, shown), pins: state.pins });
}

function pin() {
  if (state.pins.includes(pinOf(state))) return notify("This case is already pinned.");
  if (pinsOf(state).length >= mostPins) return notify(`The page holds ${mostPins} pinned cases. Unpin one first.`);
  change({ ...state, pins: [...state.pins, pinOf(state)] });
}

async function savePlanReport() {
  const own = turn;
  notify("Searching for the report's further charts…");
  const { report, error } = await ask(curveQuestion(state, lastStep.gpus, false));
  if (own !== turn) return notify("The report was cancelled, since the inputs changed.");
  return error ? notify(`There is no report: ${error}`) : save("plan.html", report);
}

const actions = {
  "pin": pin,
  "copy-command": ({ command }) => copy(command, "the command"),
  "save-yaml": ({ yaml }) => (yaml ? save(isServing(state) ? "service.yaml" : "job.yaml", yaml) : notify("Nothing fits, so there is no scenario.")),
  "save-report": ({ report }) => save(isServing(state) ? "serving.html" : "run.html", report),
  "save-csv": ({ csv }) => save("serving.csv", csv),
  "copy-curve-command": ({ command }) => copy(command, "the command"),
  "save-curve-report": savePlanReport,
};
for (const [id, act] of Object.entries(actions)) {
  byId(id).onclick = () => {
    const reply = currentReply(byId(id).dataset.needs);
    if (reply) act(reply);
  };
}
byId("save-config").onclick = () => save(configName(state), state.config);
document.querySelector(".skip").onclick = (event) => {
  event.preventDefault();  // the fragment is taken
  byId("results").focus();
};

setUpForm(await (await fetch("presets.json")).json(), onInput);
const loadAddress = () => load(stateOf(location.hash.slice(1)));
addEventListener("hashchange", loadAddress);
loadAddress();
