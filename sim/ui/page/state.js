// The page's inputs as one value, and as the fragment of its address. Every input is the text that the user typed.

const shared = { question: "step", model: "llama-3.1-70b", config: "", nic: "", nvlink: "", oversubscription: "", precision: "", set: "" };
const ofQuestion = {
  step: { context: "128K", gpus: "256", batch: "8", batch_tokens: "", tokens: "100B", kind: "train", software: "", curve: "longest" },
  serving: { prompt: "32K", output: "1K", rate: "1", concurrency: "", service_gpus: "", max_ttft: "10s", max_tpot: "50ms",
             percentile: "90", engine: "vllm" },
};
const defaults = { ...shared, ...ofQuestion.step, ...ofQuestion.serving };

/** The inputs that a state has one of. It also has `clusters`, the index `shown` of one, and `pins`. */
export const singleInputs = Object.keys(defaults);

export const mostClusters = 8;
export const mostPins = 8;  // of each question

/** Those of them that its question reads. */
export const inputsOf = ({ question }) => Object.keys({ ...shared, ...ofQuestion[question] });

export function stateOf(fragment) {
  const given = new URLSearchParams(fragment);
  const state = Object.fromEntries(singleInputs.map((name) => [name, given.get(name) ?? defaults[name]]));
  if (given.has("batch_tokens") && !given.has("batch")) state.batch = "";
  if (given.has("concurrency") && !given.has("rate")) state.rate = "";
  if (state.question !== "serving") state.question = "step";
  if (state.curve !== "scaling") state.curve = "longest";
  const names = given.has("cluster") ? given.getAll("cluster").slice(0, mostClusters) : ["dgx-h100"];
  state.clusters = names.map((name, index) => ({ name, price: given.getAll("price")[index] ?? "" }));
  state.shown = Math.max(0, Object.keys(names).indexOf(given.get("shown")));  // by place: two quotes may name one cluster
  state.pins = given.getAll("pin").slice(0, 2 * mostPins);
  return state;
}

/** It spells out the defaults too, so that an address keeps its meaning if they change. */
export function fragmentOf(state) {
  const pairs = inputsOf(state).filter((name) => state[name] !== "" || defaults[name] !== "").map((name) => [name, state[name]]);
  const isPriced = state.clusters.some(({ price }) => price !== "");
  for (const { name, price } of state.clusters) pairs.push(["cluster", name], ...(isPriced ? [["price", price]] : []));
  if (state.shown > 0) pairs.push(["shown", state.shown]);
  return new URLSearchParams([...pairs, ...state.pins.map((pin) => ["pin", pin])]).toString();
}

/** Those that the table shows. */
export const pinsOf = (state) => state.pins.filter((pin) => stateOf(pin).question === state.question);

/** One cluster's answer alone, as `pins` holds it. */
export const pinOf = (state) =>
  fragmentOf({ ...state, clusters: [state.clusters[state.shown]], shown: 0, pins: [], curve: defaults.curve });
