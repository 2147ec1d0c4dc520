// The commands that answer a state. Each argument remembers its input, so that an error can be shown beside that.

export const isPasted = (state) => state.model === "pasted";

/** Results name a model after its file. */
export const configName = (state) => `my-${state.config.match(/"model_type"\s*:\s*"([\w.-]{1,40})"/)?.[1] ?? "model"}.json`;

const argument = (input, option, value, index = 0) => (value.trim() === "" ? [] : [{ input, index, option, value: value.trim() }]);
const setting = (input, key, value) => argument(input, "--set", value.trim() && `${key}=${value.trim()}`);

const jobArguments = (state) => [
  ...(isPasted(state) ? argument("config", "--model", configName(state)) : argument("model", "--model", state.model)),
  ...argument("kind", "--kind", state.kind === "train" ? "" : state.kind),
  ...argument("precision", "--precision", state.precision),
  ...setting("software", "software", state.software),
  ...setting("nic", "cluster.nic_bandwidth", state.nic),
  ...setting("nvlink", "cluster.nvlink_bandwidth", state.nvlink),
  ...setting("oversubscription", "cluster.oversubscription", state.oversubscription),
  ...state.set.split("\n").flatMap((line) => argument("set", "--set", line)),
];

const sizeArguments = (state) => [
  ...argument("context", "--context", state.context),
  ...argument("batch", "--batch", state.batch),
  ...argument("batch_tokens", "--batch-tokens", state.batch_tokens),
  ...argument("tokens", "--tokens", state.tokens),
];

function question(command, state, given, brief = false) {
  const options = { "--html": [`${command}.html`] };
  for (const { option, value } of given) (options[option] ??= []).push(value);
  const files = isPasted(state) ? { [configName(state)]: state.config } : {};
  return { request: { command: [command], options, files, brief }, given };
}

/** An input that the page cannot do without, and that is empty. */
export function missingInput(state) {
  if (isPasted(state) && state.config.trim() === "") return { input: "config", text: "paste a model's config.json" };
  if (state.context.trim() === "") return { input: "context", text: "give the tokens in a sequence, such as 128K" };
  if (state.gpus.trim() === "") return { input: "gpus", text: "give a number of GPUs" };
  return null;
}

export const stepQuestion = (state, index) => question("run", state, [
  ...jobArguments(state), ...sizeArguments(state), ...argument("gpus", "--gpus", state.gpus),
  ...argument("cluster", "--cluster", state.clusters[index].name, index),
  ...argument("price", "--gpu-hour-price", state.clusters[index].price, index),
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
    if (isFullyPriced(state)) given.push(...state.clusters.flatMap(({ price }, index) => argument("price", "--gpu-hour-price", price, index)));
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
