import { setTimeout as sleep } from 'node:timers/promises';
import { startLoad } from './load.ts';
import { reckon } from './reckoning.ts';
import { caller, callerOfEveryDoor, stage } from './stage.ts';
import { newWorkspace, prepareSite, UNINDEXED } from './steps.ts';
import { expectNone, type Trial } from './trial.ts';
import { MEASURED, stillRising, type Vitals, vitalsOf } from './vitals.ts';

/** What ten minutes may add. The text index grows with the records, and V8 goes on compiling. */
const LEEWAY = { 'heap MiB': 1.5, 'resident MiB': 6, descriptors: 3, handles: 3, processes: 0 };
/** PostgreSQL's log grows by whole files. */
const SEGMENT_MIB = 16;

/**
 * Thirty minutes of mixed load: no call fails, and what the server holds levels off. Four steps a second are of any kind,
 * and 32 more leave the text index alone. V8 compiles, and the allocators find their size, over the first 15,000 steps or
 * so, whatever time those take, so a lighter load would show little else.
 */
export default async function soak(trial: Trial): Promise<void> {
  const [seconds, count] = trial.size([3, 6], [1800, 90]);
  const [server, workspace] = [await stage(trial, MEASURED), newWorkspace()];
  const call = caller(server.descriptor, { workspace });
  const site = await prepareSite(call, workspace);
  const load = startLoad(
    callerOfEveryDoor(server.descriptor, { workspace }),
    site,
    trial.seed,
    { everyMs: trial.size(100, 1000) },
    { callers: 8, everyMs: trial.size(1000, 250), mix: UNINDEXED },
  );
  const samples: Vitals[] = [];
  while (samples.length < count)
    samples.push(
      (await Promise.all([load.between(() => vitalsOf(server, trial)), sleep((seconds * 1000) / count)]))[0],
    );
  const journal = await load.stop();
  trial.figure('seconds', seconds);
  const rising = stillRising(samples, trial, { ...LEEWAY, 'log MiB': trial.postgres ? SEGMENT_MIB : 1 });
  // Threads and caches are still starting during a short run, so only the full one can show a level.
  expectNone([...trial.size([], rising), ...journal.repeated, ...(await reckon(call, site, journal, trial))]);
}
