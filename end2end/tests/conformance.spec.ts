import { DATABASES, expect, test } from "../support/test.ts";

for (const database of DATABASES) {
  test.describe(database, () => {
    test.use({ database, config: "[agents.main]\n[agents.research]\n" });

    test("the gateway passes every protocol conformance case", async ({ gateway }) => {
      expect(await gateway.drive("conformance").succeeded()).toMatch(/^[1-9]\d* passed, 0 failed$/m);
    });
  });
}
