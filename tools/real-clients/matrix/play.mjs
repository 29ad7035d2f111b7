// Plays the scenes in one client, and gives a cell for each moment: `{}`, `{misread}`, `{absent}` or `{stuck}`.
import { CLIENTS } from "../clients/index.mjs";
import { RigError } from "../terminal.mjs";
import { HeadwayError } from "./gateway.mjs";
import { SCENES_FROM_AFAR } from "./afar.mjs";
import { SCENES } from "./moments.mjs";
import { observe } from "./observe.mjs";
import { Recorder } from "./recorder.mjs";
import { Stage } from "./stage.mjs";
import { verdict } from "./table.mjs";

function cellOf(error) {
  if (error instanceof HeadwayError) return { misread: error.message, cause: error.cause };
  if (error instanceof RigError) return { stuck: error.message, cause: error.screen };
  throw error;
}

/** Moments that are not wanted are passed through, where a wanted one comes after them. */
async function playScene(stage, moments, wanted, fill) {
  const keysBefore = (await stage.rows()).map(({ key }) => key);
  for (const moment of moments.slice(0, moments.indexOf(wanted.at(-1)) + 1)) {
    const expectation = { ...moment, ...(await moment.reach?.(stage)) };
    if (!wanted.includes(moment)) continue;
    const { row, misread, cause } = await observe({ stage, keysBefore }, expectation);
    if (!misread && expectation.state) stage.recorder?.expect(moment.name, row);
    fill(moment, misread ? { misread, cause: cause ?? JSON.stringify({ expected: expectation.state, row }) } : {});
  }
}

export async function playColumn(setup, moments) {
  const client = CLIENTS[setup.name];
  const recorder = setup.recordDir && new Recorder(setup);
  const began = Date.now();
  const cells = new Map();
  const fill = (moment, cell) => {
    cells.set(moment, cell);
    console.error(`${setup.name} ${Math.round((Date.now() - began) / 1000)} s: ${moment.name}: ${verdict(cell)}`);
    for (const detail of [cell.stuck, cell.cause]) if (detail) console.error(detail.trimEnd().replace(/^/gm, "    "));
  };

  let stage;
  for (const scene of [...SCENES, ...SCENES_FROM_AFAR]) {
    const open = () => scene.moments.filter((moment) => moments.includes(moment) && !cells.has(moment));
    for (const moment of open()) {
      const absent = scene.unless?.(client) || moment.unless?.(client);
      if (absent) fill(moment, { absent });
    }
    if (open().length === 0) continue;
    try {
      if (scene.start === "fresh") stage = void (await stage?.stop());
      stage ??= await Stage.start(setup, recorder, scene.connectFlags);
      await stage.tidy();
      if (scene.start) await stage.close();
      else if (!stage.terminal) await stage.open();
      await playScene(stage, scene.moments, open(), fill);
      if (scene.closes) await stage.close();
    } catch (error) {
      const cell = cellOf(error);
      for (const [i, moment] of open().entries()) fill(moment, i === 0 ? cell : { ...cell, cause: undefined });
      await stage?.close();
    }
  }
  await stage?.stop();
  return cells;
}
