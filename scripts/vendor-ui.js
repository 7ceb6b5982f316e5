// Copies the frontend's libraries and their licences from node_modules into web/ui/static/vendor,
// so that Go alone builds the product. To upgrade one: npm install -D -E NAME@latest && npm run vendor
import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";

const modules = new URL("../node_modules/", import.meta.url);
const vendor = new URL("../web/ui/static/vendor/", import.meta.url);

/** Each package's files, as the name we give it, its place in the package and where its types are. */
const libraries = {
  preact: [
    { name: "preact.js", from: "dist/preact.mjs", types: 'export * from "preact";' },
    { name: "hooks.js", from: "hooks/dist/hooks.mjs", types: 'export * from "preact/hooks";' },
  ],
  htm: [{ name: "htm.js", from: "dist/htm.mjs", types: 'export { default } from "htm";' }],
  uplot: [
    { name: "uplot.js", from: "dist/uPlot.esm.js", types: 'export { default } from "uplot";' },
    { name: "uplot.css", from: "dist/uPlot.min.css" },
  ],
  "@fontsource-variable/inter": [{ name: "inter.woff2", from: "files/inter-latin-wght-normal.woff2" }],
};

/**
 * A bare import would need an import map, which the content security policy forbids.
 * @param {string} source
 */
function forBrowser(source) {
  return source.replace('from"preact"', 'from"./preact.js"').replace(/\/\/# sourceMappingURL=.*\n?/, "");
}

rmSync(vendor, { recursive: true, force: true });
mkdirSync(vendor, { recursive: true });
const notices = [];
for (const [library, files] of Object.entries(libraries)) {
  const read = (/** @type {string} */ path) => readFileSync(new URL(`${library}/${path}`, modules));
  for (const { name, from, types } of files) {
    writeFileSync(new URL(name, vendor), types ? forBrowser(read(from).toString()) : read(from));
    if (types) writeFileSync(new URL(name.replace(/js$/, "d.ts"), vendor), `${types}\n`);
  }
  const { version } = JSON.parse(read("package.json").toString());
  notices.push(`${library} ${version} (${files.map((file) => file.name).join(", ")})\n\n${read("LICENSE")}`);
}
writeFileSync(new URL("LICENSES.txt", vendor), notices.join(`\n${"-".repeat(80)}\n\n`));
