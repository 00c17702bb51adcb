import assert from 'node:assert/strict';
import { readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync, gzipSync } from 'node:zlib';
import { connect } from '../../client/index.ts';
import { launch } from '../../client/testing/index.ts';
import { dataFiles, fileLines } from '../../offline/files.ts';
import { terminal } from '../client/terminal.ts';
import { newDatabase, startServer, store, suite, tempFolder } from '../harness/index.ts';

const test = suite('backup and restore');

/** A table that only a migration's `up` makes, with the values that are hardest to carry between stores. */
const ODD = `import { Database, inject, plugin, tool } from 'orrery/plugin';
  async function up(db) {
    await db.schema.createTable('odd').addColumn('data', db.dialect === 'sqlite' ? 'blob' : 'bytea').addColumn('big', 'bigint').addColumn('text', 'text', (column) => column.defaultTo('none')).execute();
    await db.schema.createIndex('odd_text').on('odd').column('text').unique().execute();
  }
  @plugin({ name: 'odd', description: 'Odd values', migrations: [{ name: 'odd', up }] }) export default class Odd {
    constructor(@inject(Database) private db) {}
    @tool({ access: 'write', description: 'Add.' }) async add() { await this.db.raw('insert into odd values (?, 9007199254740993, ?)', [Buffer.from([0, 255]), '007\\n\\u2028é']); }
    @tool({ access: 'write', description: 'Add a default.' }) async plain() { return (await this.db.raw('insert into odd (big) values (1) on conflict do nothing returning text'))[0] ?? {}; }
    @tool({ access: 'read', description: 'Show.' }) async show() {
      const [row] = await this.db.raw('select data, cast(big as text) as big, text from odd');
      return { ...row, data: row.data.toString('hex') };
    }
  }`;

const file = join(tempFolder(), 'all.backup.gz');
const databases = [];
const inTenant = (home, tenant) => connect({ home, workspace: '/', headers: { 'X-Orrery-Tenant': tenant } });
let server, orrery, key;
test.before(async () => {
  server = await startServer({
    plugins: ['vault', 'kanban'],
    files: { 'plugins/odd/index.ts': ODD },
    settings: { multiTenancy: { mode: 'required_from_auth' } },
  });
  orrery = terminal(server.home, { env: server.env });
});
test.after(() => Promise.all([server.stop(), ...databases.map(({ drop }) => drop())]));

test('a backup taken under load is owner-only, says what it omits, and replaces no file', async () => {
  await server.call('tenants_create', { tenantId: 'acme' });
  const [first, acme] = [await inTenant(server.home, 'default'), await inTenant(server.home, 'acme')];
  await first.call('vault_put', { title: 'Queues', body: 'They absorb bursts.' });
  await acme.call('odd_add');
  await acme.call('cards_create', { title: 'Counted by a trigger' });
  ({ key } = await acme.call('keys_create', { name: 'kept' }));
  let outcome;
  const backup = orrery(['backup', file]).then((done) => (outcome = done));
  for (let index = 0; !outcome; index++) await acme.call('vault_put', { title: `Note ${index}`, body: 'load' });
  await backup;

  assert.match(outcome.stdout, /acme[^]*default[^]*It omits/);
  assert.equal(statSync(file).mode & 0o777, 0o600);
  assert.match((await orrery(['backup', file])).stderr, /exists/);
  assert.match((await orrery(['restore', file])).stderr, /orrery stop/);
});

for (const target of process.env.TEST_POSTGRES_URL ? ['sqlite', 'postgres'] : ['sqlite']) {
  test(`every tenant of a backup from ${store} loads into a new home on ${target}`, async () => {
    const database = target === 'postgres' ? await newDatabase() : undefined;
    if (database) databases.push(database);
    const [home, env] = [tempFolder(), database ? { ORRERY_DATABASE_URL: database.url } : {}];
    const restored = await terminal(home, { env })(['restore', file]);
    assert.equal(restored.code, 0, restored.stderr);
    // Projects name the server that has their files by this id.
    if (store === 'postgres')
      assert.deepEqual(readFileSync(join(home, 'server-id')), readFileSync(join(server.home, 'server-id')));
    const moved = await launch({ home, env });

    const acme = await connect({
      url: moved.descriptor().url,
      apiKey: key,
      workspace: '/',
      headers: { 'X-Orrery-Tenant': 'acme' },
    });
    assert.deepEqual(await acme.call('odd_show'), { data: '00ff', big: '9007199254740993', text: '007\n\u2028é' });
    assert.deepEqual([await acme.call('odd_plain'), await acme.call('odd_plain')], [{ text: 'none' }, {}]);
    await acme.call('cards_create', { title: 'Counted too' });
    assert.equal((await acme.call('cards_list', { limit: 1 })).total, 2);
    await acme.call('vault_put', { title: 'After', body: 'load' });
    const { total } = await acme.call('vault_list');
    assert.equal((await acme.call('calls_list', { tool: 'vault_put' })).total, total);
    assert.equal(
      (await (await inTenant(home, 'default')).call('vault_search', { query: 'bursts' })).items[0].title,
      'Queues',
    );
    await moved.stop();
  });
}

test('a damaged, cut or newer backup changes nothing; a restore keeps a copy of what it replaces', async () => {
  const notes = async () => (await (await inTenant(server.home, 'default')).call('vault_list')).total;
  await (await inTenant(server.home, 'default')).call('vault_put', { title: 'Later', body: 'x' });
  await server.kill('SIGKILL');
  const [bytes, bad] = [readFileSync(file), join(tempFolder(), 'bad.gz')];
  const text = gunzipSync(bytes).toString();
  for (const content of [
    bytes.subarray(0, -20),
    'text',
    gzipSync(text.replace('{"kind":"end"}\n', '')),
    gzipSync(text.replace(/"build":"/, '$&9')),
  ]) {
    writeFileSync(bad, content);
    assert.match((await orrery(['restore', bad])).stderr, /Nothing was changed/);
  }

  const { kept } = (await orrery(['restore', file, '--json'])).json;
  await server.restart();
  assert.equal(await notes(), 1);
  await server.kill('SIGTERM');
  await orrery(['restore', kept]);
  await server.restart();
  assert.equal(await notes(), 2);
});

test('leaves out marked folders, working trees, and what is deleted meanwhile', async () => {
  const data = 'tenants/default/data/odd';
  const names = ['first', 'going/a', 'going/b', 'last', 'marked/.nobackup', 'marked/a', 'tree/.git', 'tree/a'];
  const home = tempFolder(Object.fromEntries(names.map((name) => [`${data}/${name}`, 'content'])));
  const found = new Set();
  for await (const { path } of fileLines(home, dataFiles(home, 'default').sort(), join(home, 'scratch'))) {
    rmSync(join(home, data, 'going'), { recursive: true, force: true });
    found.add(path);
  }
  assert.deepEqual([...found], [`${data}/first`, `${data}/last`]);
});

test('a damaged SQLite file is set aside as it is', async () => {
  const { json } = await terminal(tempFolder({ 'tenants/default/orrery.db': 'rubbish '.repeat(100) }))([
    'restore',
    file,
    '--json',
  ]);
  assert.match(readFileSync(join(json.kept, 'tenants/default/orrery.db'), 'utf8'), /^rubbish/);
});
