import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import type { TestServer } from '../harness/index.ts';
import { caller } from './stage.ts';
import type { Trial } from './trial.ts';

const MIB = 2 ** 20;
const PLUGIN = `import { getHeapSpaceStatistics } from 'node:v8';
import { plugin, tool } from 'orrery/plugin';
@plugin({ name: 'vitals', description: 'What the process holds' })
export default class Vitals {
  @tool({ access: 'read', description: 'Collect garbage, then measure.' })
  get() {
    gc();
    // Dead buffers count until their sweep has ended, which the next collection waits for.
    gc();
    const young = getHeapSpaceStatistics().find((space) => space.space_name === 'new_space').physical_space_size;
    return { ...process.memoryUsage(), young, resources: process.getActiveResourcesInfo().length };
  }
}`;

/** The server options that {@link vitalsOf} needs. */
export const MEASURED = { files: { 'plugins/vitals/index.ts': PLUGIN }, nodeArgs: ['--expose-gc'] };

export type Vitals = Record<'heap MiB' | 'resident MiB' | 'descriptors' | 'handles' | 'processes' | 'log MiB', number>;

/**
 * What a server holds now. Reads `/proc`, so it needs Linux. Resident memory leaves out two parts that are bounded, and
 * whose fall would hide a leak: mapped files, which the kernel takes back at will, and V8's young space of 1 to 32 MiB.
 */
export async function vitalsOf(server: TestServer, { postgres }: Trial): Promise<Vitals> {
  const { heapUsed, external, young, resources } = await caller(server.descriptor)('vitals_get');
  const { pid } = server.descriptor();
  const anonymousKib = Number(/RssAnon:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1]);
  const log = postgres
    ? (await postgres.query(server.env.ORRERY_DATABASE_URL ?? '', 'select sum(size) from pg_ls_waldir()'))[0]?.sum
    : statSync(join(server.home, 'tenants', 'default', 'orrery.db-wal')).size;
  return {
    'heap MiB': (heapUsed + external) / MIB,
    'resident MiB': (anonymousKib * 1024 - young) / MIB,
    descriptors: readdirSync(`/proc/${pid}/fd`).length,
    handles: resources,
    processes: readFileSync(`/proc/${pid}/task/${pid}/children`, 'utf8').split(' ').length - 1,
    'log MiB': Number(log) / MIB,
  };
}

/**
 * Prints each figure's level in each third of the samples, and names those that rose by more than their leeway from the
 * second to the last. The level is the lower quartile, which a leak lifts and a passing thread or process does not.
 */
export function stillRising(samples: Vitals[], { figure }: Trial, leeway: Partial<Vitals>): string[] {
  return (Object.entries(leeway) as [keyof Vitals, number][]).flatMap(([name, most]) => {
    const levels = [0, 1, 2].map((third) => {
      const part = samples.slice((third * samples.length) / 3, ((third + 1) * samples.length) / 3);
      return Number(
        part
          .map((sample) => sample[name])
          .sort((a, b) => a - b)
          [part.length >> 2]?.toFixed(1),
      );
    });
    figure(name, levels.join(' > '));
    const [, middle = NaN, last = NaN] = levels;
    return last <= middle + most ? [] : [`${name} rose from ${middle} to ${last}`];
  });
}
