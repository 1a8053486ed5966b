// Saving the list that is on screen, whole.
import { download } from "../client.js";
import { act, model } from "../model.js";
import { button } from "../parts/elements.js";
import { problem } from "../parts/notices.js";
import { html } from "../vendor/lit-html.js";

export function downloads({ job, files, saving, lacksTexts }, filters, note = "") {
  const { show = filters.changed ?? "all", label } = model.query;
  const save = (format) => () => {
    const query = { ...filters, format, bom: true, include: lacksTexts ? null : "input" };
    const name = `${files.replace(/\.\w+$/, "").slice(0, 80)} - ${[show, label, filters.split].filter(Boolean).join(" ")}.${format}`;
    act(saving, () => download(["jobs", job.id, "results"], query, name));
  };
  const status = saving.busy ? "Preparing the file…" : "Every page of this list, with each row's line in your file.";
  return html`<p class="row start">
      ${button("Download for Excel", save("xlsx"))} ${button("Download as CSV", save("csv"))}
      <span class="hint" role="status">${status} ${note}</span>
    </p>
    ${problem(saving.error)}`;
}
