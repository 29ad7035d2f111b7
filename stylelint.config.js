// Lengths and colours come from style/tokens.css, so the other style sheets may not spell one out.

/** A query cannot read a token. 768px is also where the embed's card starts open. */
const BREAKPOINTS = ["600px", "768px", "1100px", "1500px"];

const LENGTH_UNITS = [
  ...["px", "pt", "pc", "in", "cm", "mm", "q"],
  ...["em", "ex", "ch", "cap", "ic", "lh"].flatMap((unit) => [unit, `r${unit}`]),
  ...["v", "dv", "sv", "lv", "cq"].flatMap((box) => ["w", "h", "i", "b", "min", "max"].map((side) => box + side)),
];

const useToken = { message: (value) => `Use a token from style/tokens.css in place of "${value}"` };

export default {
  referenceFiles: ["style/tokens.css"],
  rules: { "no-unknown-custom-properties": true },
  overrides: [
    {
      files: ["style/**/!(tokens).css"],
      rules: {
        "unit-disallowed-list": [LENGTH_UNITS, { ...useToken, ignoreMediaFeatureNames: { px: ["width"] } }],
        "color-no-hex": [true, useToken],
        "color-named": ["never", useToken],
        "function-disallowed-list": [[/^(rgba?|hsla?|hwb|(ok)?l(ab|ch)|color(-mix)?|light-dark)$/i], useToken],
        "media-feature-name-value-allowed-list": { width: BREAKPOINTS },
      },
    },
  ],
};
