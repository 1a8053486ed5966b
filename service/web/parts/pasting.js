// A pasted conversation: JSON in any provider's shape, which the service checks, or a transcript.

const SPEAKER = /^([\p{L}][\p{L}\d ._-]{0,29}):(?:\s|$)/u;
const ROLE_NAMES = { system: /^system$/i, assistant: /\b(assistant|agent|bot|ai|model|support)\b/i };

function fromJson(json) {
  try {
    const pasted = JSON.parse(json);
    const system = pasted.system ? [{ role: "system", content: pasted.system }] : [];
    const messages = [...system, ...(pasted.messages ?? pasted)];
    return messages.every((one) => one && typeof one === "object") ? messages : [];
  } catch {
    return [];
  }
}

// Failing a telling name, whoever speaks first is the user.
function rolesOf(speakers) {
  const told = (name) => Object.keys(ROLE_NAMES).find((role) => ROLE_NAMES[role].test(name));
  const hasAssistant = speakers.some((name) => told(name) === "assistant");
  const first = speakers.find((name) => !told(name));
  return new Map(speakers.map((name) => [name, told(name) ?? (hasAssistant || name === first ? "user" : "assistant")]));
}

function fromTranscript(text) {
  const turns = [];
  for (const line of text.trim().split(/\r?\n/)) {
    const [opening, speaker] = line.match(SPEAKER) ?? [];
    if (speaker) turns.push({ speaker, lines: [line.slice(opening.length)] });
    else if (turns.length) turns.at(-1).lines.push(line);
    else return { messages: [] };
  }
  const roles = rolesOf([...new Set(turns.map(({ speaker }) => speaker))]);
  return { roles, messages: turns.map(({ speaker, lines }) => ({ role: roles.get(speaker), content: lines.join("\n").trim() })) };
}

// Gives `messages`, which is empty if this is no conversation, and for a transcript each speaker's role as `roles`.
export const readPasted = (text) => (/^\s*[[{]/.test(text) ? { messages: fromJson(text) } : fromTranscript(text));
