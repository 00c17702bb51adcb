import { renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { eventually, type Loose } from '../harness/index.ts';
import { startLoad } from './load.ts';
import { reckon } from './reckoning.ts';
import { caller, stage } from './stage.ts';
import { newWorkspace, prepareSite } from './steps.ts';
import { expectNone, pick, type Trial } from './trial.ts';
import { MEASURED, stillRising, type Vitals, vitalsOf } from './vitals.ts';

/** Each version holds 100 KB and a subscription, so that one which is kept alive shows. */
const source = (version: number): string => `import { Documents, inject, on, plugin, tool } from 'orrery/plugin';
const ballast = Array.from({ length: 12_500 }, (_, index) => index + 0.5);
@plugin({ name: 'counter', description: 'Counts' })
export default class Counter {
  constructor(@inject(Documents) private readonly documents: Documents) {}
  @on('cards.created')
  heard() {}
  @tool({ access: 'write', description: 'Count, in version ${version}.' })
  async add() {
    const document = await this.documents.open('counter', { count: 0 });
    await document.update((data) => void data.count++);
    return { version: ${version}, count: document.data.count, size: ballast.length };
  }
}`;

const BREAKS: ((text: string, mark: string) => string)[] = [
  (text, mark) => `${text}\nconst a = 1 ${mark};`,
  (text, mark) => `${text}\nthrow new Error('${mark}');`,
  (text, mark) => text.replace('Documents) {}', `Documents) { throw new Error('${mark}'); }`),
  (text, mark) => `import './${mark}.ts';\n${text}`,
];

/** A plugin is saved again and again under load, a tenth of the time broken: no call fails, and nothing piles up. */
export default async function reloads(trial: Trial): Promise<void> {
  const count = trial.size(10, 1000);
  const files = { ...MEASURED.files, 'plugins/counter/index.ts': source(0) };
  const [server, workspace] = [await stage(trial, { ...MEASURED, files }), newWorkspace()];
  const call = caller(server.descriptor, { workspace });
  const site = await prepareSite(call, workspace);
  const load = startLoad(call, site, trial.seed, { callers: 2, everyMs: trial.size(0, 300) });
  trial.defer(load.stop);

  const [problems, samples] = [[] as string[], [] as Vitals[]];
  let [added, serving] = [0, 0];
  const add = async (): Promise<Loose> => {
    const results = await Promise.all([call('counter_add'), call('counter_add')]);
    const total = Math.max(...results.map((result) => result.count));
    if (total !== (added += 2)) problems.push(`The count is off by ${total - added}`);
    return results[0];
  };
  const reported = async (mark: string): Promise<boolean> => JSON.stringify(await call('plugins_list')).includes(mark);
  for (let version = 1; version <= count; version++) {
    const [broken, mark] = [version % 10 === 5, `broken${version}`];
    const draft = join(server.home, 'draft');
    writeFileSync(draft, broken ? pick(trial.random, BREAKS)(source(version), mark) : source(version));
    renameSync(draft, join(server.home, 'plugins', 'counter', 'index.ts'));
    if (broken) await eventually(() => add().then(() => reported(mark)));
    else serving = version;
    await eventually(async () => (await add()).version === serving);
    if (version % trial.size(3, 20) === 0) samples.push(await vitalsOf(server, trial));
  }
  const journal = await load.stop();
  trial.figure('reloads', `${count}, of which ${count / 10} broken`);
  trial.figure('calls of the reloaded plugin', added);
  const rising = stillRising(samples, trial, { 'heap MiB': 3, 'resident MiB': 20, descriptors: 10, handles: 10 });
  expectNone([
    ...problems,
    ...trial.size([], rising),
    ...journal.repeated,
    ...(await reckon(call, site, journal, trial)),
  ]);
}
