// The commands that answer a state. Each argument remembers its input, so that an error can be shown beside that.

export const isPasted = (state) => state.model === "pasted";
export const isServing = (state) => state.question === "serving";

/** FNV-1a, cut to five hex digits. */
const digestOf = (text) => (new TextEncoder().encode(text).reduce((hash, byte) => Math.imul(hash ^ byte, 0x01000193), 0x811c9dc5) >>> 12)
  .toString(16).padStart(5, "0");

/** Results name a model after its file. The digest keeps a copied command from reading a config that was saved earlier. */
export const configName = ({ config }) =>
  `my-${config.match(/"model_type"\s*:\s*"([\w.-]{1,40})"/)?.[1] ?? "model"}-${digestOf(config)}.json`;

/** One attention layer has no budget, and a price needs one. */
export const hasBudget = (state) => state.tokens.trim() !== "" && state.kind !== "attention";

export const hasTargets = (state) => `${state.max_ttft}${state.max_tpot}`.trim() !== "";

const argument = (input, option, value, index = 0) => (value.trim() === "" ? [] : [{ input, index, option, value: value.trim() }]);
const setting = (input, key, value) => argument(input, "--set", value.trim() && `${key}=${value.trim()}`);

const jobArguments = (state) => [
  ...(isPasted(state) ? argument("config", "--model", configName(state)) : argument("model", "--model", state.model)),
  ...argument("kind", "--kind", isServing(state) || state.kind === "train" ? "" : state.kind),
  ...argument("precision", "--precision", state.precision),
  ...(isServing(state) ? setting("engine", "software", state.engine) : setting("software", "software", state.software)),
  ...setting("nic", "cluster.nic_bandwidth", state.nic),
  ...setting("nvlink", "cluster.nvlink_bandwidth", state.nvlink),
  ...setting("oversubscription", "cluster.oversubscription", state.oversubscription),
  ...state.set.split("\n").flatMap((line) => argument("set", "--set", line)),
];

const sizeArguments = (state) => [
  ...argument("context", "--context", state.context),
  ...argument("batch", "--batch", state.batch),
  ...argument("batch_tokens", "--batch-tokens", state.batch_tokens),
  ...argument("tokens", "--tokens", hasBudget(state) ? state.tokens : ""),
];

const serviceArguments = (state) => [
  ...argument("prompt", "--prompt-tokens", state.prompt),
  ...argument("output", "--output-tokens", state.output),
  ...argument("rate", "--rate", state.rate),
  ...argument("concurrency", "--concurrency", state.concurrency),
  ...argument("service_gpus", "--gpus", state.service_gpus),
  ...argument("max_ttft", "--max-ttft", state.max_ttft),
  ...argument("max_tpot", "--max-tpot", state.max_tpot),
  ...argument("percentile", "--percentile", hasTargets(state) && state.percentile !== "90" ? state.percentile : ""),
];

const priceArgument = (state, index) =>
  argument("price", "--gpu-hour-price", isServing(state) || hasBudget(state) ? state.clusters[index].price : "", index);

function question(command, state, given, brief = false) {
  const options = { "--html": [`${command}.html`], ...(command === "serving" && { "--csv": ["serving.csv"] }) };
  for (const { option, value } of given) (options[option] ??= []).push(value);
  const files = isPasted(state) ? { [configName(state)]: state.config } : {};
  return { request: { command: [command], options, files, brief }, given };
}

/** The command lets the last word stand, so the page would show one value in a box or a row and predict another. */
function overridingKey(state) {
  const ofQuestion = isServing(state) ? {
    "software.base": state.engine, "gpus": state.service_gpus, "traffic.prompt": state.prompt, "traffic.output": state.output,
    "traffic.rate": state.rate + state.concurrency, "traffic.concurrency": state.rate + state.concurrency,
  } : {
    "software.base": state.software, "gpus": state.gpus, "workload.context": state.context, "workload.batch": state.batch,
    "workload.batch_tokens": state.batch_tokens, "workload.kind": state.kind,
  };
  const boxes = {
    ...ofQuestion, "model.base": state.model, "cluster.base": state.clusters[0].name, "workload.precision": state.precision,
    "cluster.nic_bandwidth": state.nic, "cluster.nvlink_bandwidth": state.nvlink, "cluster.oversubscription": state.oversubscription,
  };
  const taken = Object.keys(boxes).filter((key) => boxes[key].trim() !== "");
  return state.set.split("\n").filter((line) => line.includes("=")).map((line) => line.split("=")[0].replace(/[\s\]]/g, "").replaceAll("[", "."))
    .find((key) => taken.some((own) => `${own}.`.startsWith(`${key}.`)));
}

/** What keeps the page from asking at all. */
export function faultOf(state) {
  if (isPasted(state) && state.config.trim() === "") return { input: "config", text: "paste a model's config.json" };
  const needed = isServing(state)
    ? { prompt: "give the tokens of a prompt, such as 32K", output: "give the tokens of an output, such as 1K" }
    : { context: "give the tokens in a sequence, such as 128K", gpus: "give a number of GPUs" };
  const missing = Object.keys(needed).find((input) => state[input].trim() === "");
  if (missing) return { input: missing, text: needed[missing] };
  const key = overridingKey(state);
  return key ? { input: "set", text: `remove the line that sets '${key}', which would override another input` } : null;
}

/** One step or one service, on one of the clusters. */
export const caseQuestion = (state, index) => question(isServing(state) ? "serving" : "run", state, [
  ...jobArguments(state),
  ...(isServing(state) ? serviceArguments(state) : [...sizeArguments(state), ...argument("gpus", "--gpus", state.gpus)]),
  ...argument("cluster", "--cluster", state.clusters[index].name, index),
  ...priceArgument(state, index),
]);

/** The command would give one price to every cluster, so it gets all of them or none. */
export const isFullyPriced = (state) => state.clusters.every(({ price }) => price.trim() !== "");

/** Over counts around `gpus`, which is the step's own as the command read it. The whole report takes longer. */
export function curveQuestion(state, gpus, brief) {
  const counts = [1 / 4, 1 / 2, 1, 2, 4].map((factor) => factor * gpus).filter(Number.isInteger);
  const given = [...jobArguments(state), ...argument("gpus", "--gpus", counts.join(",")),
                 ...state.clusters.flatMap(({ name }, index) => argument("cluster", "--cluster", name, index))];
  if (state.curve === "scaling") {
    given.push(...sizeArguments(state));
    if (isFullyPriced(state)) given.push(...state.clusters.flatMap((_, index) => priceArgument(state, index)));
  }
  return question("plan", state, given, brief);
}

/** The input that a message is about, if any, and the message without the words that only name that input. */
export function blame({ given }, message) {
  for (const { input, index, option, value } of given) {
    const origin = `${option} ${value.slice(0, 200)}: `;
    if (!message.startsWith(origin)) continue;
    const text = message.slice(origin.length);
    return { input, index, text: input === "set" ? text : text.replace(/^[a-z_.]+: /, "") };
  }
  const named = given.findLast(({ option, value }) => message.startsWith(`${option} ${value} `))
    ?? given.find(({ option }) => option !== "--set" && message.startsWith(`${option} `))
    ?? given.find(({ input }) => input === "config" && message.startsWith("larger than"));
  return { input: named?.input, index: named?.index, text: message };
}
