import * as assert from 'uvu/assert';
import { eventually, startServer, suite } from '../harness/index.ts';

const test = suite('workers');
const TASKS = `import { threadId } from 'node:worker_threads';
export const thread = () => threadId;
export const spin = () => { for (;;); };
export const hoard = () => { for (const all = []; ; ) all.push(new Array(1e4).fill(all)); };
export const quit = () => process.exit(3);
export const refuse = () => { throw Object.assign(new Error('No such thing.'), { code: 'not_found' }); };`;
const PLUGIN = `import { inject, plugin, tool, Workers } from 'orrery/plugin';
import { z } from 'zod';
const Run = z.object({ task: z.string(), timeoutMs: z.number().optional(), abortMs: z.number().optional(), pool: z.string().default('small') });
@plugin({ name: 'cpu', description: 'Runs tasks' })
export default class Cpu {
  constructor(@inject(Workers) workers: Workers) {
    const pool = (options) => workers.pool('tasks.ts', options);
    this.pools = { small: pool({ heapMb: 32 }), brief: pool({ idleMs: 1 }), wide: pool({ threads: 2 }) };
  }
  @tool({ access: 'read', long: true, description: 'Run.', input: Run })
  run({ task, timeoutMs, abortMs, pool }) {
    const signal = abortMs ? AbortSignal.timeout(abortMs) : undefined;
    return this.pools[pool].run(task, undefined, { timeoutMs, signal }).then(
      (value) => ({ value }),
      ({ name, code, message, data }) => ({ name, code, message, data }),
    );
  }
}`;
let server;
const run = (task, options = {}) => server.call('cpu_run', { task, ...options });

test.before(async () => {
  const files = { 'plugins/cpu/index.ts': PLUGIN, 'plugins/cpu/tasks.ts': TASKS };
  server = await startServer({ plugins: [], files, sqliteOnly: true });
});
test.after(() => server.stop());

test("tasks share a thread, which outlives a task's own error", async () => {
  const [first, refused, second] = await Promise.all([run('thread'), run('refuse'), run('thread')]);
  assert.ok(first.value > 0);
  assert.equal(second, first);
  assert.equal(refused, { name: 'OrreryError', code: 'not_found', message: 'No such thing.' });
});

test('a task that overruns, is cancelled or kills its thread fails alone', async () => {
  const [late, cancelled, full, gone, next] = await Promise.all([
    run('spin', { timeoutMs: 50 }),
    run('spin', { abortMs: 50 }),
    run('hoard'),
    run('quit'),
    run('thread'),
  ]);
  assert.equal([late.data, cancelled.name, full.data], [{ limit: 'time' }, 'TimeoutError', { limit: 'memory' }]);
  assert.match(gone.message, 'code 3');
  assert.ok(next.value > 0);
});

test('an idle thread ends', async () => {
  const { value } = await run('thread', { pool: 'brief' });
  await eventually(async () => (await run('thread', { pool: 'brief' })).value > value);
});

test('a thread that is never idle is replaced in time', async () => {
  const queued = await Promise.all([run('thread', { pool: 'brief' }), run('thread', { pool: 'brief' })]);
  assert.is(new Set(queued.map(({ value }) => value)).size, 2);
});

test('after a burst, tasks that come one at a time keep only one thread in use', async () => {
  const thread = async () => (await run('thread', { pool: 'wide' })).value;
  await Promise.all([thread(), thread()]);
  assert.is(await thread(), await thread());
});
