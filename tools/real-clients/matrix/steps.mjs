// Steps that several scenes take.
import { setTimeout as sleep } from "node:timers/promises";

/** As long as a person looks before they act. */
export const pause = () => sleep(1000);

export const playToEnd =
  (scenario) =>
  async ({ terminal }) => {
    await terminal.play(scenario);
    await terminal.settle();
  };

export async function openDialog(terminal, scenario, dialog) {
  await terminal.play(scenario);
  await terminal.sees(dialog);
}

export async function allowBuild({ rig, terminal }) {
  await terminal.allow();
  await terminal.until("the build to start", () => rig.has("started"));
}

export async function finishBuild({ rig, terminal }) {
  rig.write("finish", "");
  await terminal.reaches("build", 1);
  await terminal.settle();
}
