// A guard's rules, in words.
import { link } from "../parts/elements.js";

export const ACTIONS = { log: "Log (shadow)", block: "Block (live)", mask: "Mask its tags (live)" };

export const modeOf = ({ action }) => (action === "log" ? "shadow" : "live");

export const hasMasks = ({ rules }) => rules.some(({ action }) => action === "mask");

// Of a rule in the log or the stats, whose roles are resolved.
export const readsOf = ({ roles }) => `reads ${roles?.join(", ") ?? "every role"}`;

export const probeLink = (id) => link(id, ["probes", id]);
