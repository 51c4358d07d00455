// Runs test/ with Node's own runner. What it tests imports nothing from the editor, so none is needed.
import { spawnSync } from "node:child_process";
import { rm } from "node:fs/promises";
import process from "node:process";
import { build } from "esbuild";

await rm("out", { recursive: true, force: true });
await build({
  entryPoints: ["test/*.test.ts"],
  bundle: true,
  platform: "node",
  sourcemap: "inline",
  outdir: "out",
});
const words = ["--enable-source-maps", "--test", "--test-reporter=dot", "out/*.test.js"];
process.exit(spawnSync(process.execPath, words, { stdio: "inherit" }).status ?? 1);
