import { setTimeout as sleep } from 'node:timers/promises';
import { eventually } from '../harness/index.ts';
import { startLoad } from './load.ts';
import { reckon } from './reckoning.ts';
import { caller, stage } from './stage.ts';
import { newWorkspace, prepareSite } from './steps.ts';
import { expectNone, type Trial } from './trial.ts';

/** `kill -9` under a mixed load: every acknowledged write is there, once, with its audit row. */
export default async function kills(trial: Trial): Promise<void> {
  const count = trial.size(3, 200);
  const [server, workspace] = [await stage(trial), newWorkspace()];
  const call = caller(server.descriptor, { workspace });
  const site = await prepareSite(call, workspace);
  const load = startLoad(call, site, trial.seed, { callers: 6 });
  trial.defer(load.stop);
  for (let kill = 0; kill < count; kill++) {
    // By answers and not by the clock, so that a slow machine tests as much.
    const goal = load.journal.answers.length + 1 + trial.random() * 40;
    await eventually(() => load.journal.answers.length >= goal, 90_000);
    await sleep(trial.random() * 20);
    await server.restart('SIGKILL');
  }
  trial.figure('kills', count);
  expectNone(await reckon(call, site, await load.stop(), trial));
}
