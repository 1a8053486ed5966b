// The upload options that list names, with commas between, as in a line of CSV.

export const writeList = (names) => names.map((name) => (/[",]/.test(name) ? `"${name.replaceAll('"', '""')}"` : name)).join(",");

export function readList(written = "") {
  const items = [...written.matchAll(/\s*(?:"((?:[^"]|"")*)"|([^,]+))/g)];
  return items.map(([, quoted, bare]) => (quoted?.replaceAll('""', '"') ?? bare).trim());
}
