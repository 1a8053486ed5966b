// Noticing that a file was saved after it was chosen. Chromium then refuses to read it, and Firefox reads the new bytes.

const firstSums = new WeakMap(); // by file

async function checksum(file) {
  const reader = file.stream().getReader();
  let sum = 0;
  for (let piece = await reader.read(); !piece.done; piece = await reader.read()) {
    for (let at = 0; at < piece.value.length; at++) sum = (Math.imul(sum, 31) + piece.value[at] + 1) | 0;
  }
  return sum;
}

export async function hasChanged(file) {
  const sum = await checksum(file).catch(() => null);
  if (!firstSums.has(file)) firstSums.set(file, sum);
  return sum === null || sum !== firstSums.get(file);
}
