// The public API. The key stays in this tab only.
import { model, parametersOf, update } from "./model.js";

const SENDABLE = /^[\x20-\x7e]+$/;

// Word processors and chat programs add these to what is copied from them.
export function setKey(pasted) {
  const key = pasted.replace(/[\p{Cf}‘’“”]/gu, "").trim();
  if (!SENDABLE.test(key)) throw new Error("This has a character that no key can hold. Type the key again.");
  sessionStorage.setItem("key", key);
}

export const hasKey = () => SENDABLE.test(sessionStorage.getItem("key") ?? "");

// `crypto.randomUUID` is missing on a page that is served without TLS.
export const newKey = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

const noAnswer = () => Object.assign(new Error("The service does not answer."), { passing: true });

async function send(path, { query = {}, body, method = body ? "POST" : "GET", headers: own, signal } = {}) {
  const headers = { ...own };
  if (hasKey()) headers.Authorization = `Bearer ${sessionStorage.getItem("key")}`;
  if (body && !(body instanceof FormData)) {
    headers["Content-Type"] = "application/json";
    body = JSON.stringify(body);
  }
  const url = `${path.map(encodeURIComponent).join("/")}?${parametersOf(query)}`;
  const reply = await fetch(url, { method, headers, body, signal }).catch(() => null);
  if (reply?.ok) return reply;
  const refusal = await reply?.json().catch(() => null);
  if (!refusal?.error) throw noAnswer();
  const { code, message } = refusal.error;
  if (code.startsWith("key_")) {
    update(model, { keyForm: model.keyForm ?? { error: code === "key_missing" ? null : refusal.error } });
  }
  throw Object.assign(new Error(message), refusal.error, { status: reply.status, passing: reply.status >= 500 });
}

export async function call(path, options) {
  const reply = await send(["v1", ...path], options);
  return reply.status === 204 ? null : reply.json().catch(() => Promise.reject(noAnswer()));
}

export const readSchema = async () => (await send(["openapi.json"])).json();

export async function find(path) {
  try {
    return await call(path);
  } catch (error) {
    if (error.status === 404) return null;
    throw error;
  }
}

export async function listAll(path) {
  const items = [];
  let after = null;
  do {
    const page = await call(path, { query: { limit: 1000, after } });
    items.push(...page.data);
    after = page.next;
  } while (after);
  return items;
}

// A plain link could not carry the key.
export async function download(path, query, filename) {
  const href = URL.createObjectURL(await (await send(["v1", ...path], { query })).blob());
  Object.assign(document.createElement("a"), { href, download: filename }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
