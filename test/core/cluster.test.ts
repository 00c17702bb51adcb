import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import pg from 'pg';
import * as assert from 'uvu/assert';
import { freePort, hasNginx, startNginx, startServers } from '../harness/cluster.ts';
import { eventually, newDatabase, startServer, suite, tempFolder, testClient } from '../harness/index.ts';
import { FIXTURES, post } from './fixtures.ts';

const test = suite('several servers');
let database, servers, key;
const on = (index, options = {}) => servers[index].connect({ token: key, ...options });
const signal = (index, name) => process.kill(servers[index].descriptor().pid, name);

/** A project whose folder is on one server. */
async function projectOn(index) {
  const path = tempFolder();
  return { path, project: (await servers[index].call('projects_add', { path })).project_id };
}

async function query(url, statement, values = []) {
  const client = new pg.Client(url);
  await client.connect();
  return (await client.query(statement, values).finally(() => client.end())).rows;
}

const idOf = ({ home }) => readFileSync(join(home, 'server-id'), 'utf8');

async function metricsOf(index) {
  return (await fetch(new URL('/metrics', servers[index].descriptor().url), { headers: { 'x-api-key': key } })).text();
}

/** A read that takes a while, and a subscriber that fails at the commit, where no savepoint contains it. */
const AWKWARD = `import { setTimeout as sleep } from 'node:timers/promises';
import { Database, inject, on, plugin, tool } from 'orrery/plugin';
@plugin({ name: 'awkward', description: 'Is awkward' })
export default class {
  constructor(@inject(Database) private db) {}
  @tool({ access: 'read', long: true, description: 'Take a while.' })
  read(_, call) {
    call.progress({ progress: 1 });
    return sleep(300, { outcome: 'read' }, { signal: call.signal });
  }
  @on('probe.added')
  async hear({ data }, call) {
    if (data.text === 'wreck') await this.db.script('create temp table twice (n int unique initially deferred); insert into twice values (1), (1); select pg_sleep(0.1)');
    if (data.text === 'sound') await this.db.insertInto('probe_rows').values({ text: 'delivered', project_id: call.project.id }).execute();
  }
}`;

function declare() {
  test.before(async () => {
    database = await newDatabase();
    servers = await startServers(3, database.url, {
      plugins: ['swarm', 'kanban', 'timetravel'],
      settings: { pluginFolders: [FIXTURES], serverTimeoutMs: 4000 },
      files: { 'plugins/awkward/index.ts': AWKWARD },
    });
    key = (await servers[0].call('keys_create', { name: 'team' })).key;
    await servers[0].call('agents_put', { name: 'sh', kind: 'command', command: 'sh' });
  });
  test.after(() => Promise.all(servers.map((server) => server.stop())).then(database.drop));

  test('holds keys, session tokens, idempotency and revocation on every server', async () => {
    const status = async (index, credential) =>
      (await post(servers[index].descriptor().url, 'probe_ping', { 'x-api-key': credential })).status;
    const { token } = await on(0).call('probe_session', { id: 'everywhere' });
    assert.is(await status(1, token), 200);
    for (let round = 0; round < 5; round++) {
      const made = await on(0).call('keys_create', { name: 'brief' });
      assert.is(await status(1, made.key), 200);
      await on(2).call('keys_revoke', { keyId: made.key_id });
      assert.is(await status(1, made.key), 401);
    }
    const call = { tool: 'probe_add', arguments: { text: 'once' }, idempotencyKey: 'k' };
    await Promise.all([0, 1, 2].map((index) => on(index).call('execute_tool', call)));
    assert.equal((await on(1).call('probe_rows')).texts, ['once']);
  });

  test("wakes another server's wait, and gives each event and job to one server", async () => {
    const { project_id: project } = await on(0).call('projects_add', { name: 'events' });
    const wait = on(1, { project }).call('probe_slow', { first: 'waiting', until: 'heard 9' });
    for (let count = 0; count < 10; count++) {
      await on(count % 3, { project }).call('probe_add', { text: `echo ${count}` });
      await on(count % 3, { project }).call('probe_later', { name: 'again', text: `job ${count}`, inMs: 20 });
    }
    await wait;
    const { texts } = await eventually(() =>
      on(2, { project })
        .call('probe_rows')
        .then((rows) => rows.texts.length >= 31 && rows),
    );
    assert.equal([texts.length, new Set(texts).size], [31, 31]);
  });

  test("passes a call on to the server that has the files, with the caller's rights", async () => {
    const { project } = await projectOn(0);
    const { call } = on(1, { project });
    const { session_id } = await call('sessions_create', { agent: 'sh' });
    const { task_id } = await on(2, { project }).call('sessions_prompt', {
      sessionId: session_id,
      prompt: 'echo $PPID',
    });
    assert.is(
      (await call('tasks_wait', { taskIds: [task_id] })).tasks[0].reply.trim(),
      String(servers[0].descriptor().pid),
    );
    assert.is((await on(1, { project, access: 'write' }).fail('probe_where', { path: '.env' })).code, 'forbidden');
    const forged = await fetch(new URL('/internal/call', servers[0].descriptor().url), {
      method: 'POST',
      headers: { 'x-orrery-signature': '0'.repeat(64) },
      body: '{}',
    });
    assert.is(forged.status, 401);
  });

  test('delivers an event whose own server died before it could', async () => {
    const { project_id: project } = await on(0).call('projects_add', { name: 'orphans' });
    const text = `fatal to ${servers[2].descriptor().pid}`;
    const wait = on(1, { project }).call('probe_slow', { until: `heard ${text}` });
    await on(2, { project })
      .call('probe_add', { text: `echo ${text}` })
      .catch(() => {});
    await wait;
    assert.equal((await on(0, { project }).call('probe_rows')).texts, [`echo ${text}`, `heard ${text}`]);
    await servers[2].restart();
  });

  test('sets aside only the event at fault when two servers give up on it', async () => {
    const { project_id: project } = await on(0).call('projects_add', { name: 'wrecks' });
    const [one, other] = [on(0, { project }), on(1, { project })];
    await Promise.all([one.mcp(), other.mcp()]);
    // The second write queues behind the first, so that the two servers then try the first event turn by turn.
    const first = one.call('probe_add', { text: 'wreck', then: 'pause' });
    const paused = `select 1 from pg_stat_activity where datname = current_database() and state = 'idle in transaction' and query like 'insert into events%'`;
    await eventually(async () => (await query(database.url, paused)).length > 0);
    await Promise.all([first, other.call('probe_add', { text: 'sound' })]);
    const aside = () => query(database.url, `select seq from orrery_default.events_set_aside where plugin = 'awkward'`);
    await eventually(
      async () => (await one.call('probe_rows')).texts.includes('delivered') || (await aside()).length > 1,
    );
    assert.is((await aside()).length, 1);
  });

  test('moves a project to the server that gets projects_update, whichever project the request names', async () => {
    const { project, path } = await projectOn(0);
    await on(1, { project }).call('projects_update', { projectId: project, path });
    const [row] = await query(database.url, 'select server_id from orrery_default.projects where id = $1', [project]);
    assert.is(row.server_id, idOf(servers[1]));
  });

  test("refuses to start on a copy of a running server's home", async () => {
    const twin = { plugins: [], files: { 'server-id': idOf(servers[0]) }, env: servers[0].env, sqliteOnly: true };
    const outcome = await startServer(twin).then((server) => server.stop(), String);
    assert.match(outcome, /is running on this database.*delete .*server-id/);
  });

  test("knows a database's only server by its address and folders once its id is lost, and takes no other for it", async () => {
    const own = await newDatabase();
    const [only] = await startServers(1, own.url, { plugins: ['timetravel'] });
    const [id, path] = [idOf(only), tempFolder({ 'a.txt': 'one' })];
    const { project_id: project } = await only.call('projects_add', { path });
    rmSync(join(only.home, 'server-id'));
    await only.restart();
    assert.ok((await only.connect({ project }).call('timetravel_checkpoint')).checkpoint_id);
    assert.is(idOf(only), id);
    rmSync(join(only.home, 'server-id'));
    rmSync(path, { recursive: true });
    await only.restart();
    assert.is.not(idOf(only), id);
    await only.stop().then(own.drop);
  });

  test('ends every wait with timeout at a restart, lets a read finish, and then takes folders that have no server', async () => {
    const [{ project: away }, { project: here }] = [await projectOn(0), await projectOn(1)];
    const waits = [away, here].flatMap((project) => [
      on(1, { project }).call('cards_claim', { waitMs: 60_000 }),
      on(1, { project, era: 'modern' }).call('events_wait', { types: ['never'], timeoutMs: 60_000 }),
    ]);
    await eventually(async () => /^orrery_open_waits 4$/m.test(await metricsOf(1)));
    // As a restore from SQLite leaves it.
    await query(database.url, 'update orrery_default.projects set server_id = null where id = $1', [here]);
    let restart;
    const onprogress = () => void (restart = servers[1].restart());
    const read = await (await on(1).mcp()).callTool({ name: 'awkward_read' }, undefined, { onprogress });
    const results = await Promise.all(waits).finally(() => restart);
    assert.equal(
      [read.structuredContent, ...results].map((result) => result?.outcome),
      ['read', 'timeout', 'timeout', 'timeout', 'timeout'],
    );
    await on(2, { project: here }).call('probe_where');
    await eventually(async () => (await metricsOf(1)).includes('tool="probe_where",outcome="ok"'));
  });

  test('passes progress back from the server that has the files', async () => {
    const { project } = await projectOn(0);
    const { mcp, call } = on(1, { project });
    const onprogress = ({ progress, total }) => void call('probe_add', { text: `${progress} of ${total}` });
    const slow = { name: 'probe_slow', arguments: { until: '1 of 2' } };
    assert.equal((await (await mcp()).callTool(slow, undefined, { onprogress })).structuredContent, { done: true });
    assert.match(await metricsOf(0), 'tool="probe_slow",outcome="ok"');
  });

  test('deletes the files of a purged project on each server, also on one that was down', async () => {
    const made = await Promise.all(
      [0, 2].map(async (index) => {
        const { project } = await projectOn(index);
        await on(1, { project }).call('timetravel_checkpoint');
        return { project, file: join(servers[index].home, `tenants/default/data/timetravel/${project}.sqlite`) };
      }),
    );
    const kept = () => made.map(({ file }) => existsSync(file));
    assert.equal(kept(), [true, true]);
    await servers[2].kill('SIGTERM');
    for (const { project } of made) await on(1).call('projects_purge', { projectId: project });
    await eventually(() => !kept()[0]);
    await servers[2].restart();
    await eventually(() => !kept()[1]);
  });

  test('fails the tasks of a paused server, which cannot write to them when it comes back', async () => {
    const { project, path } = await projectOn(2);
    const { call } = on(0, { project });
    const { session_id } = await call('sessions_create', { agent: 'sh' });
    const prompt = 'echo ran >> log; while [ ! -e go ]; do sleep 0.05; done; touch ended; echo late';
    const { task_id } = await call('sessions_prompt', { sessionId: session_id, prompt });
    await eventually(() => existsSync(join(path, 'log')));
    signal(2, 'SIGSTOP');
    try {
      const [task] = (await call('tasks_wait', { taskIds: [task_id] })).tasks;
      assert.equal([task.status, task.failure], ['failed', 'server_stopped']);
      assert.is((await on(0, { project }).fail('sessions_resume', { sessionId: session_id })).code, 'unavailable');
      assert.is((await on(0, { project }).fail('probe_where', { path: 'log' })).code, 'unavailable');
      assert.ok(await call('cards_create', { title: 'Records go on' }));
      writeFileSync(join(path, 'go'), '');
      await eventually(() => existsSync(join(path, 'ended')));
    } finally {
      signal(2, 'SIGCONT');
    }
    await eventually(() => call('sessions_resume', { sessionId: session_id }).catch(() => false));
    const next = await call('sessions_prompt', { sessionId: session_id, prompt: 'echo back' });
    assert.is((await call('tasks_wait', { taskIds: [next.task_id] })).tasks[0].status, 'completed');
    assert.equal(
      [(await call('tasks_get', { taskId: task_id })).status, readFileSync(join(path, 'log'), 'utf8')],
      ['failed', 'ran\n'],
    );
  });

  test('runs no agent or job of a dead server on another, however long it is gone', async () => {
    const { project, path } = await projectOn(2);
    const { call, fail } = on(0, { project });
    const { session_id } = await call('sessions_create', { agent: 'sh' });
    const { task_id } = await call('sessions_prompt', { sessionId: session_id, prompt: 'touch began; sleep 30' });
    const next = await call('sessions_prompt', { sessionId: session_id, prompt: 'touch astray' });
    await call('probe_later', { name: 'again', text: 'job', inMs: 3_600_000 });
    await eventually(() => existsSync(join(path, 'began')));
    await servers[2].kill();
    // A task that was told to stop does not hold the queue, so the next is dispatched.
    await query(database.url, `update orrery_default.swarm_tasks set status = 'stopping' where id = $1`, [task_id]);
    await query(database.url, 'update orrery_default.jobs set run_at = 0 where project_id = $1', [project]);
    await query(database.url, 'update orrery_default.servers set seen_at = 0 where id = $1', [idOf(servers[2])]);
    try {
      const [task] = (await call('tasks_wait', { taskIds: [next.task_id] })).tasks;
      assert.equal([task.status, task.failure, existsSync(join(path, 'astray'))], ['failed', 'server_stopped', false]);
      assert.is((await fail('probe_where', { path: 'began' })).code, 'unavailable');
      assert.equal((await call('probe_rows')).texts, []);
    } finally {
      await servers[2].restart();
    }
    await eventually(async () => (await call('probe_rows')).texts.includes('job 1'));
  });

  test("names a wrong advertiseUrl, and runs a closed tenant's job on the server that has its files", async () => {
    const own = await newDatabase();
    const multiTenancy = { mode: 'required_from_auth', idleMs: 300 };
    const settings = { pluginFolders: [FIXTURES], serverTimeoutMs: 2000, multiTenancy };
    const start = (advertiseUrl, more) =>
      startServers(1, own.url, { plugins: [], settings: { ...settings, advertiseUrl, ...more } }).then(([one]) => one);
    const relay = await start(undefined, { multiTenancy: { ...multiTenancy, idleMs: 1200 } });
    const holders = await Promise.all([start(`http://127.0.0.1:${await freePort()}`), start(relay.descriptor().url)]);
    try {
      await relay.call('tenants_create', { tenantId: 'acme' });
      const as = (server, tenant, project) => server.connect({ project, headers: { 'X-Orrery-Tenant': tenant } });
      const add = async (server, tenant) =>
        (await as(server, tenant).call('projects_add', { path: tempFolder() })).project_id;
      const refusals = holders.map(async (holder) =>
        as(relay, 'default', await add(holder, 'default')).fail('probe_where'),
      );
      await as(holders[0], 'acme', await add(holders[0], 'acme')).call('probe_later', {
        name: 'again',
        text: 'due',
        inMs: 3000,
      });
      for (const { code, error } of await Promise.all(refusals))
        assert.match(`${code} ${error}`, /^unavailable .*advertiseUrl/);
      await eventually(async () => (await query(own.url, 'select 1 from orrery_acme.probe_rows')).length > 0);
    } finally {
      await Promise.all([relay, ...holders].map((server) => server.stop())).then(own.drop);
    }
  });

  test('is live and not ready while it starts, and while its database does not answer', async () => {
    const status = ({ port }, path) => fetch(`http://127.0.0.1:${port}${path}`).then(({ status }) => status, String);
    const both = (server) => Promise.all([status(server, '/health'), status(server, '/health/ready')]);
    await servers[2].kill('SIGTERM');
    const blocker = new pg.Client(database.url);
    await blocker.connect();
    await blocker.query('begin; lock table orrery_default.tenants, orrery_default.migrations');
    const [restart, silent] = [servers[2].restart(), both(servers[1])];
    try {
      await eventually(async () => (await status(servers[2], '/health')) === 200);
      assert.equal([...(await both(servers[2])), ...(await silent)], [200, 503, 200, 503]);
    } finally {
      await blocker.end();
      await restart;
    }
  });

  test('tells live from ready, and gives metrics to an admin alone', async () => {
    const get = (path, headers = {}) => fetch(new URL(path, servers[1].descriptor().url), { headers });
    const statuses = await Promise.all([
      get('/health/ready'),
      get('/metrics'),
      get('/metrics', { 'x-api-key': key, 'x-orrery-access': 'run' }),
    ]);
    assert.equal(
      statuses.map(({ status }) => status),
      [200, 401, 403],
    );
    await on(1).call('probe_ping');
    await eventually(async () =>
      /^orrery_calls_total\{tool="probe_ping",outcome="ok"\} \d+$/m.test(await metricsOf(1)),
    );
  });

  if (!hasNginx) return test.skip('fails no call over a rolling restart', 'nginx is not installed');
  test('fails no call over a rolling restart behind nginx', async () => {
    const proxy = await startNginx(servers.map(({ port }) => port));
    const { project_id: project } = await on(0).call('projects_add', { name: 'rolling' });
    const { call } = testClient(() => ({ url: proxy.url, token: key }), { project });
    let [running, sent] = [true, 0];
    const keep = async (work) => {
      while (running) await work();
    };
    const load = Promise.all([
      ...[0, 1].map(() => keep(() => call('probe_add', { text: `row ${sent++}` }))),
      keep(() => call('events_wait', { types: ['never'], timeoutMs: 1000 })),
    ]);
    await Promise.race([
      load,
      (async () => {
        for (const server of servers) await server.restart();
      })(),
    ]);
    running = false;
    await load;
    const { texts } = await call('probe_rows');
    assert.equal([texts.length, new Set(texts).size], [sent, sent]);
    proxy.stop();
  });
}

if (process.env.TEST_POSTGRES_URL) declare();
else test.skip('all', 'they need PostgreSQL: run scripts/with-postgres npm test');
