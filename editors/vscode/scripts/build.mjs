import { rm } from "node:fs/promises";
import { build } from "esbuild";

const common = { bundle: true, minify: true, outdir: "dist", logLevel: "warning" };

// Otherwise every module that imports the editor's API would make its own copy of it during activation.
const oneApi = {
  name: "one-api",
  setup(build) {
    build.onResolve({ filter: /^vscode$/ }, ({ path, kind, namespace }) =>
      kind === "import-statement" && namespace === "file" ? { path, namespace: "api" } : undefined,
    );
    build.onLoad({ filter: /^vscode$/, namespace: "api" }, () => ({ contents: 'export * from "vscode"' }));
  },
};

await rm("dist", { recursive: true, force: true });
await Promise.all([
  build({
    ...common,
    // The language client and the highlighter are most of the code. Activation does not wait for their files.
    entryPoints: {
      extension: "src/extension.ts",
      client: "src/server/client.ts",
      painting: "src/review/painting.ts",
    },
    external: ["vscode", "./client.js", "./painting.js"],
    supported: { "dynamic-import": false },
    plugins: [oneApi],
    platform: "node",
    target: "node20",
  }),
  build({
    ...common,
    entryPoints: { webview: "webview/main.tsx", style: "webview/styles/index.css" },
    loader: { ".ttf": "file" },
    target: "es2022",
  }),
]);
