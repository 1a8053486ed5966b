// Starting a job. However often it is asked for, there is one job, and no data set that no job reads.
import { call, find, newKey } from "../client.js";
import { draft, saveDrafts } from "../drafts.js";
import { datasetsOf } from "./sources.js";

// By what was asked for, until the user has seen its job.
const submissions = draft("submissions");
const sending = new Map(); // by submission

const newSubmission = () => ({ stored: [], fields: null, key: null, job: null });

const NO_DATA = { identity: null, store: async () => ({}) };

// `data.store` stores what the job will read, and gives the request's fields that name it. It passes
// each new data set to its argument. `data.identity` is equal for equal data.
// Gives the path of the job's view.
export async function startJob(kind, request, data = NO_DATA) {
  return ["jobs", await submit(["jobs", kind], request, data)];
}

// `identity` changes with the project's labels.
export async function trainProject(id, identity) {
  return ["jobs", await submit(["projects", id, "train"], {}, { ...NO_DATA, identity })];
}

// A project comes with the job that reads its rows. Gives the path of the project's view.
export async function startProject(request, data = NO_DATA) {
  const job = await call(["jobs", await submit(["projects"], request, data)]);
  return ["projects", job.request.project];
}

// Gives the job's id.
function submit(path, request, data) {
  const asked = JSON.stringify([path, request, data.identity]);
  const submission = (submissions[asked] ??= newSubmission());
  if (!sending.has(submission)) {
    sending.set(submission, send(submission, path, request, data).finally(() => sending.delete(submission)));
  }
  return sending.get(submission);
}

// From now on, the same request means another job.
export function markSeen(jobId) {
  for (const [asked, { job }] of Object.entries(submissions)) if (job === jobId) delete submissions[asked];
}

async function send(submission, path, request, data) {
  const failed = Object.values(submissions).filter((one) => !one.job && !sending.has(one));
  await Promise.all(failed.map(cleanUp));
  if (submission.job && (await isStillThere(submission.job))) return submission.job;
  if (submission.job) Object.assign(submission, newSubmission());
  try {
    submission.fields ??= await data.store(({ id, created_at }) => submission.stored.push({ id, created_at }));
    submission.key ??= newKey(); // no sooner, or a duplicated tab would use it for other data sets
    saveDrafts(); // the page may be reloaded before the reply comes
    const [body, headers] = [{ ...request, ...submission.fields }, { "Idempotency-Key": submission.key }];
    const reply = await call(path, { body, headers });
    submission.job = reply.job ?? reply.id;
  } catch (error) {
    await cleanUp(submission);
    if (!submission.job) throw error;
  }
  return submission.job;
}

async function isStillThere(jobId) {
  const job = await find(["jobs", jobId]);
  return job?.request.project ? find(["projects", job.request.project]) : job;
}

// After a failure. If only the reply was lost, this finds the job. Otherwise it deletes what was stored.
async function cleanUp(submission) {
  const { stored } = submission;
  try {
    if (stored.length) submission.job = await jobThatReads(stored[0]);
    if (submission.job) return;
    for (const dataset of stored) {
      await call(["datasets", dataset.id], { method: "DELETE" }).catch(unlessGone);
      Object.assign(submission, newSubmission(), { stored: submission.stored.filter((one) => one !== dataset) });
    }
  } catch {
    // The user is shown the first failure, and the next submission cleans up again.
  }
}

function unlessGone(error) {
  if (error.status !== 404) throw error;
}

async function jobThatReads(dataset) {
  const isOlder = (job) => new Date(job.created_at) < new Date(dataset.created_at);
  const reads = (job) => [...datasetsOf(job), job.request.test_dataset].includes(dataset.id);
  let after = null;
  do {
    const { data, next } = await call(["jobs"], { query: { summary: true, after } });
    const found = data.find(reads);
    if (found || data.some(isOlder)) return found?.id;
    after = next;
  } while (after);
}
