import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: ["web/ui/static/vendor", "web/ui/static/bundle", "bin", "dist", ".run"] },
  js.configs.recommended,
  {
    rules: {
      eqeqeq: ["error", "always", { null: "ignore" }],
      "no-eval": "error",
      "no-shadow": "error",
      "no-var": "error",
      "prefer-const": "error",
      // Names and values come from the network, so they may only ever reach a page as text.
      "no-restricted-syntax": [
        "error",
        { selector: "Identifier[name=/^(innerHTML|outerHTML|insertAdjacentHTML)$/]", message: "Render text." },
        { selector: "TemplateElement[value.raw=/dangerouslySetInnerHTML/]", message: "Render text." },
      ],
    },
  },
  { files: ["web/ui/static/**", "internal/testbed/browser/**"], languageOptions: { globals: globals.browser } },
  { ignores: ["web/ui/static/**"], languageOptions: { globals: globals.node } },
];
