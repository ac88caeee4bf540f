import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: ["vendor"] },
  js.configs.recommended,
  {
    files: ["assets/*.js"],
    languageOptions: { globals: { ...globals.browser, Idiomorph: "readonly", uPlot: "readonly" } },
  },
  { files: ["tests/*.js"], languageOptions: { globals: { ...globals.node, ...globals.browser, uPlot: "readonly" } } },
];
