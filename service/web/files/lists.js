// The upload options that list names, with commas between, as in a line of CSV.

const asCell = (name) => (/[",]/.test(name) ? `"${name.replaceAll('"', '""')}"` : name);

export const writeList = (names) => names.map(asCell).join(",");

export function readList(written = "") {
  const items = [...written.matchAll(/\s*(?:"((?:[^"]|"")*)"|([^,]+))/g)];
  return items.map(([, quoted, bare]) => (quoted?.replaceAll('""', '"') ?? bare).trim());
}
