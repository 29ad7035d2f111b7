import { headwayBinary } from "../support/paths.ts";
import { Process } from "../support/process.ts";
import { expect, test } from "../support/test.ts";

const REGISTRATIONS = { bash: /complete .*headway/, zsh: /#compdef headway/, fish: /complete -c headway/ };

for (const [shell, registration] of Object.entries(REGISTRATIONS)) {
  test(`completions for ${shell} know the options and need no gateway`, async () => {
    const script = await new Process(headwayBinary, ["completions", shell], { env: {} }).succeeded();

    expect(script).toMatch(registration);
    expect(script).toContain("database-url");
  });
}
