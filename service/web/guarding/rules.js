// A guard's rules, in words.
import { link } from "../parts/elements.js";

export const ACTIONS = { log: "Log (shadow)", block: "Block (live)", mask: "Mask its tags (live)" };

export const modeOf = ({ action }) => (action === "log" ? "shadow" : "live");

export const hasMasks = ({ rules }) => rules.some(({ action }) => action === "mask");

// Of a rule in the log or the stats, whose roles are resolved.
export const readsOf = ({ roles }) => `reads ${roles?.join(", ") ?? "every role"}`;

// An id is too long for a heading, and only its end tells it from its neighbours.
export const shortName = (probe) => probe.replace(/^probe_[0-9a-f]{20}(?=[0-9a-f]{6}$)/, "probe_…");

export const probeLink = (id) => link(id, ["probes", id]);
