import js from "@eslint/js";
import { defineConfig, globalIgnores } from "eslint/config";
import globals from "globals";
import typescript from "typescript-eslint";

export default defineConfig(
  globalIgnores(["target", "dist", "end2end/test-results", "end2end/playwright-report"]),
  js.configs.recommended,
  { files: ["public/boot.js"], languageOptions: { globals: globals.browser } },
  { files: ["public/service-worker.js"], languageOptions: { globals: globals.serviceworker } },
  { files: ["examples/**/*.mjs", "server/**/*.js", "tools/**/*.mjs"], languageOptions: { globals: globals.node } },
  {
    files: ["**/*.ts"],
    extends: [typescript.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
  },
);
