// What a tab keeps through a reload: its name as a labeller, and the answers that are not saved yet.
import { newKey } from "../client.js";

export const labeller = sessionStorage.getItem("labeller") ?? `page-${newKey()}`;

// A duplicated tab gets a copy of the storage, so the name is there only between two pages.
sessionStorage.removeItem("labeller");
addEventListener("pageshow", () => sessionStorage.removeItem("labeller"));
addEventListener("pagehide", () => sessionStorage.setItem("labeller", labeller));

// By project.
export const readUnsaved = () => JSON.parse(sessionStorage.getItem("unsaved")) ?? {};

export function keepUnsaved(project, answers) {
  const all = { ...readUnsaved(), [project]: answers.length ? answers : undefined };
  sessionStorage.setItem("unsaved", JSON.stringify(all));
}
