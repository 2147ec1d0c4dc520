// Asks the server, and remembers its replies. A request that is aborted closes its connection, which stops the work.

const mostReplies = 80;
const replies = new Map();  // by request, the least recently used first
const underWay = new Map();

export const keyOf = (question) => JSON.stringify(question.request);

async function post(key, signal) {
  try {
    const response = await fetch("ask", { method: "POST", body: key, signal });
    if (!response.ok) return { error: (await response.text()).trim() };
    const reply = await response.json();
    replies.set(key, reply);
    if (replies.size > mostReplies) replies.delete(replies.keys().next().value);
    return reply;
  } catch {
    return { error: "The server does not answer. Start `ringsim ui` again, and then change an input or reload." };
  }
}

export const known = (question) => replies.get(keyOf(question));

/** Gives {command, result, report, yaml, csv}, or {error}. */
export async function ask(question) {
  const key = keyOf(question);
  const reply = replies.get(key);
  if (replies.delete(key)) return replies.set(key, reply).get(key);
  if (!underWay.has(key)) {
    const controller = new AbortController();
    const pending = post(key, controller.signal).finally(() => controller.signal.aborted || underWay.delete(key));
    underWay.set(key, { controller, pending });
  }
  return underWay.get(key).pending;
}

export function cancelAllBut(questions) {
  const kept = new Set(questions.map(keyOf));
  for (const [key, { controller }] of underWay) {
    if (kept.has(key)) continue;
    controller.abort();
    underWay.delete(key);
  }
}
