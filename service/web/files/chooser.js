// Choosing a file, and seeing how it is read.
import { maybe } from "../parts/elements.js";
import { problem, retry, warnings } from "../parts/notices.js";
import { html } from "../vendor/lit-html.js";
import { choose, isCurrent, setOption } from "./chosen.js";
import { columnChoices, otherChoices } from "./controls.js";
import { firstRows, firstTags, howItWasRead, summary } from "./preview.js";

function status(chosen) {
  const { file, draft, preview } = chosen;
  if (!file && draft.name) return html`Choose <strong>${draft.name}</strong> again. How to read it is kept.`;
  if (!file) return "CSV, TSV, JSON, JSONL, XLSX, Parquet, Arrow, CoNLL or text.";
  const name = html`<strong>${file.name}</strong>`;
  if (!isCurrent(chosen)) return html`${name}: ${preview.busy ? "reading…" : "press Enter to read it again."}`;
  return preview.value && !preview.value.error ? html`${name}: ${summary(preview.value)}` : name;
}

// Advice that a warning or the error has already is not offered twice.
function withNewAdvice(notice, earlier) {
  const offered = new Set(earlier.flatMap((one) => one?.advice ?? []).map((advice) => JSON.stringify(advice)));
  return { ...notice, advice: notice.advice?.filter((advice) => !offered.has(JSON.stringify(advice))) };
}

// Nothing can be trained without labels.
const withLabels = ({ advice, ...refusal }) => ({ ...refusal, advice: advice?.filter(({ option }) => option !== "labelled") });

function notices({ use, preview: { error, value: preview } }, follow) {
  const refusal = error ?? (preview?.error && (use.labels_optional ? preview.error : withLabels(preview.error)));
  const doubts = (preview?.warnings ?? []).map((warning) => withNewAdvice(warning, [refusal]));
  const obstacle = ({ advice: all = [], ...found }) => {
    const { advice } = withNewAdvice({ advice: all }, doubts);
    const wayOn = advice.length < all.length ? ". Press one of the buttons below to settle it" : "";
    return problem({ ...found, advice, message: `This cannot be trained on yet: ${found.message}${wayOn}` }, follow);
  };
  return [problem(refusal, follow), maybe(preview?.training_error, obstacle), warnings(doubts, follow)];
}

// `setters` has a function for each option that the rest of the form controls.
export function fileChooser(name, chosen, setters = {}) {
  const take = ({ target }) => {
    const [file] = target.files;
    if (!file) return;
    target.value = ""; // or choosing the same path again would say nothing
    choose(chosen, file);
  };
  const follow = ({ option, value }) => (setters[option] ? setters[option](value) : setOption(chosen, option, value));
  const { value: preview } = chosen.preview;
  const isShown = chosen.file && isCurrent(chosen);
  return html`
    <p class="row start">
      <label class="file">${name}<input type="file" @change=${take} /></label>
      <span role="status">${status(chosen)}</span>
    </p>
    ${maybe(isShown, () => [maybe(preview, howItWasRead), notices(chosen, follow), retry(chosen.preview)])}
    <div aria-busy=${Boolean(chosen.file) && !isShown}>
      ${maybe(preview?.columns.length, () => firstRows(preview))}
      ${maybe(preview?.rows.some((row) => row.tags), () => firstTags(preview))}
    </div>
    ${maybe(preview?.columns.length, () => columnChoices(chosen, preview))}
    ${maybe(chosen.file, () => otherChoices(chosen))}
  `;
}
