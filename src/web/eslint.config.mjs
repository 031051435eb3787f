import { createRequire } from "node:module";

// The tools are installed outside the source tree, where only `require` looks, by NODE_PATH.
const { recommended } = createRequire(import.meta.url)("@eslint/js").configs;

const markup = ["innerHTML", "outerHTML", "insertAdjacentHTML", "setHTMLUnsafe", "srcdoc"];

export default [
  recommended,
  {
    rules: {
      // tsc knows the browser's globals.
      "no-undef": "off",
      eqeqeq: "error",
      "no-eval": "error",
      "prefer-const": ["error", { destructuring: "all" }],
      "no-restricted-properties": ["error", ...markup.map((property) => ({ property }))],
    },
  },
];
