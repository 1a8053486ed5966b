// The public API. The key stays in this tab only.

import { byId } from "./dom.js";

export const setKey = (key) => sessionStorage.setItem("key", key);

export async function call(path, body) {
  const key = sessionStorage.getItem("key");
  const request = { headers: key ? { Authorization: `Bearer ${key}` } : {} };
  if (body) Object.assign(request, { method: "POST", body });
  if (body && !(body instanceof FormData)) {
    request.headers["Content-Type"] = "application/json";
    request.body = JSON.stringify(body);
  }
  let reply, answer;
  try {
    reply = await fetch(path, request);
    answer = await reply.json();
  } catch {
    throw Object.assign(new Error("The service does not answer."), { passing: true });
  }
  if (reply.ok) return answer;
  const { code, field } = answer.error;
  if (code.startsWith("key_")) byId("key-form").hidden = false;
  const message = code === "key_missing" ? "Enter an API key to go on." : answer.error.message;
  throw Object.assign(new Error(message), { code, field, passing: reply.status >= 500 });
}
