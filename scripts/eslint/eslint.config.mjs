import js from "@eslint/js";
import globals from "globals";

const PARSES_HTML = ["innerHTML", "outerHTML", "insertAdjacentHTML", "setHTMLUnsafe", "srcdoc"];

export default [
  js.configs.recommended,
  {
    linterOptions: { reportUnusedDisableDirectives: "error" },
    rules: { eqeqeq: "error", "no-shadow": "error", "no-var": "error", "prefer-const": "error" },
  },
  { ignores: ["web/**"], languageOptions: { globals: globals.node } },
  {
    files: ["web/**/*.js"],
    languageOptions: { globals: globals.browser },
    rules: {
      "no-eval": "error",
      // A forgotten import would find these on the window.
      "no-restricted-globals": ["error", "name", "event", "status", "open", "close", "top"],
      "no-restricted-properties": ["error", ...PARSES_HTML.map((property) => ({ property }))],
    },
  },
];
