import assert from 'node:assert/strict';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { gitRepo, writeTree } from '../../harness/index.ts';
import { ledger, now } from './fixtures.ts';

/** Changes the server's database behind its back. */
async function tamper(server, statement) {
  if (server.env.ORRERY_DATABASE_URL) {
    const client = new (await import('pg')).default.Client(server.env.ORRERY_DATABASE_URL);
    await client.connect();
    const { rows } = await client.query(`select schemaname from pg_tables where tablename = 'ledger_entries'`);
    return client.query(`set search_path to "${rows[0].schemaname}"; ${statement}`).finally(() => client.end());
  }
  const files = readdirSync(server.home, { recursive: true, encoding: 'utf8' });
  const file = files.find((name) => files.includes(`${name}-wal`));
  new (await import('better-sqlite3')).default(join(server.home, file)).exec(statement).close();
}

export function recordTests(test, server) {
  test('adding points out vague wording and near-duplicates, and refuses neither', async () => {
    const { add } = ledger(server());
    const statement = 'Five wrong passwords in a row lock the account for 15 minutes.';
    assert.deepEqual(await add('Lockout', { statement }).then(({ key, warnings }) => [key, warnings]), ['REQ-1', []]);
    assert.deepEqual((await add('Again', { statement: `${statement} Always.` })).similar, [
      { key: 'REQ-1', title: 'Lockout' },
    ]);
    const { warnings } = await add('Speed', { statement: 'Search is fast and user-friendly where possible.' });
    assert.deepEqual(
      warnings.map((warning) => warning.split('"')[1]),
      ['fast', 'user-friendly', 'where possible'],
    );
  });

  test('a common word is paged and counted without the retired, however many of them rank first', async () => {
    const { call } = ledger(server());
    const rows = Array.from({ length: 240 }, (_, at) =>
      at % 2 ? `R${at},It shall ${at % 20 === 1 ? 'wait' : 'log log'} k${at},retired` : `R${at},It shall log k${at},`,
    );
    await call('ledger_import', { text: ['id,statement,status', ...rows].join('\n') });
    for (const [input, total] of [
      [{ query: 'log' }, 120],
      [{ query: 'log', offset: 118 }, 120],
      [{ query: 'log', status: 'all' }, 228],
      [{ query: 'k1 k2 k3 k4' }, 2],
      [{ query: 'log wait' }, 120],
    ]) {
      const page = await call('ledger_list', { ...input, limit: 3 });
      // They are all of one kind, and naming it has each match looked up.
      assert.deepEqual(
        [page, page.total],
        [await call('ledger_list', { ...input, limit: 3, kind: 'requirement' }), total],
      );
    }
  });

  test('an edit needs approval again, and the history says who, what and why', async () => {
    const { add, call, fail, update, keys } = ledger(server(), undefined, { actor: 'ann' });
    await add('one', { statement: 'The old words are here.' });
    await call('ledger_approve', { key: 'req-1' });
    assert.equal((await update('REQ-1', { title: 'one' })).status, 'approved');
    const edit = { key: 'REQ-1', reason: 'Why not', statement: 'The new words are here.' };
    assert.match((await fail('ledger_update', edit)).error, /expectedRevision/);
    assert.equal((await fail('ledger_update', { ...edit, expectedRevision: 1 })).code, 'conflict');
    assert.equal((await fail('ledger_update', { ...edit, verification: 'verified' })).code, 'invalid_tool_arguments');
    assert.equal((await update('REQ-1', edit)).status, 'proposed');
    await call('ledger_retire', { key: 'REQ-1', reason: 'Dropped' });
    assert.equal((await fail('ledger_approve', { key: 'REQ-1' })).code, 'conflict');
    const { items } = await call('ledger_history', { key: 'REQ-1' });
    assert.deepEqual(
      items.map(({ action, actor, reason }) => `${actor} ${action} ${reason}`),
      ['ann added ', 'ann approved ', 'ann updated Why not', 'ann retired Dropped'],
    );
    assert.deepEqual(items[2].fields[0], { field: 'statement', from: 'The old words are here.', to: edit.statement });
    assert.deepEqual(
      [await keys(), await keys({ status: 'retired' }), (await add('two')).key],
      [[], ['REQ-1'], 'REQ-2'],
    );
  });

  test('a long requirement is cut by default, and says so', async () => {
    const { add, call, get } = ledger(server());
    const criteria = Array.from({ length: 100 }, (_, at) => `Criterion ${at} `.repeat(20).trim());
    await add('one', { criteria });
    const short = await get('REQ-1');
    assert.ok(short.cut && JSON.stringify(short).length < 10_000);
    assert.deepEqual((await call('ledger_get', { key: 'REQ-1', all: true })).criteria, criteria);
  });

  test('lists filter, rank and page', async () => {
    const { add, call, keys } = ledger(server());
    await add('Export', { statement: 'An invoice can be saved as a file.' });
    await add('Invoices', { statement: 'Invoices are numbered.', kind: 'constraint', files: ['src/a.ts'] });
    await add('Login', { parent: 'REQ-1', priority: 'P1' });
    assert.deepEqual(await keys({ query: 'invoice' }), ['REQ-2', 'REQ-1']);
    assert.deepEqual(await keys({ query: 'invoice', kind: 'requirement' }), ['REQ-1']);
    assert.deepEqual(
      [await keys({ parent: 'REQ-1' }), await keys({ priority: 1 }), await keys({ paths: ['src'] })],
      [['REQ-3'], ['REQ-3'], ['REQ-2']],
    );
    const { items, total, nextOffset } = await call('ledger_list', { limit: 1, offset: 1 });
    assert.deepEqual([items[0].key, total, nextOffset], ['REQ-2', 3, 2]);
  });

  test('files outside the workspace are refused, and ignored ones below run', async () => {
    const { fail } = ledger(server(), gitRepo({ '.gitignore': 'private.txt' }), { access: 'write' });
    const refusal = async (path) => (await fail('ledger_add', { title: 'a', statement: 'b', files: [path] })).code;
    assert.deepEqual(
      [await refusal('../x'), await refusal('.env'), await refusal('private.txt')],
      ['service_validation_failed', 'forbidden', 'forbidden'],
    );
  });

  test('verifying finds an altered or missing entry, and a requirement that was changed in place', async () => {
    const cases = [
      [(mine) => `update ledger_entries set body = replace(body, 'two', 'TWO') where ${mine}`, /Entry 2 was altered/],
      [(mine) => `delete from ledger_entries where seq = 2 and ${mine}`, /Entry 2 is missing/],
      [(mine) => `delete from ledger_entries where seq > 2 and ${mine}`, /Entries 3 to 4 are missing/],
      [(mine) => `update ledger_requirements set status = 'approved' where number = 2 and ${mine}`, /REQ-2/],
      [(mine) => `delete from ledger_links where ${mine}`, /REQ-3/],
    ] as const;
    for (const [statement, expected] of cases) {
      const { add, call } = ledger(server());
      await add('one');
      await add('two');
      await add('three', { parent: 'REQ-1' });
      const { ok, head, entries } = await call('ledger_verify');
      assert.deepEqual([ok, entries, (await call('ledger_verify', { head })).ok], [true, 4, true]);
      assert.equal((await call('ledger_verify', { head: 'f'.repeat(64) })).ok, false);
      await tamper(server(), statement(`project_id = (select project_id from ledger_heads where hash = '${head}')`));
      const { gate } = await call('ledger_verify');
      assert.equal(gate.passed, false);
      assert.match(gate.reason, expected);
    }
  });

  test('two baselines are compared', async () => {
    const { add, call, fail, link, update } = ledger(server());
    for (const title of ['one', 'two', 'three', 'four']) await add(title);
    await call('ledger_baseline', { name: 'v1' });
    await update('REQ-1', { title: 'first' });
    await call('ledger_retire', { key: 'REQ-2', reason: 'Dropped' });
    await link('REQ-3', 'depends_on', 'REQ-1');
    await add('five');
    await call('ledger_baseline', { name: 'v2' });
    await add('six');
    const { items } = await call('ledger_diff', { from: 'v1', to: 'v2' });
    assert.deepEqual(
      items.map(({ key, change }) => `${key} ${change}`),
      ['REQ-1 changed', 'REQ-2 retired', 'REQ-3 changed', 'REQ-5 added'],
    );
    assert.deepEqual(
      [items[0].fields, items[2].linked],
      [[{ field: 'title', from: 'one', to: 'first' }], ['depends_on REQ-1']],
    );
    assert.equal((await call('ledger_diff', { from: 'v2' })).total, 1);
    assert.equal((await fail('ledger_baseline', { name: 'V1' })).code, 'conflict');
    assert.match((await fail('ledger_diff', { from: 'v3' })).error, /v2, v1/);
  });

  test('a diff from a time holds what was written after it', async () => {
    const { call, add, update } = ledger(server());
    const changes = async (from: number, to?: number) => {
      const times = { from: new Date(from).toISOString(), to: to && new Date(to).toISOString() };
      return (await call('ledger_diff', times)).items.map(({ key, change }) => `${key} ${change}`);
    };
    await add('one');
    await add('two');
    const first = await now();
    await update('REQ-2', { title: 'Second' });
    const second = await now();
    await add('three');
    assert.deepEqual(await changes(first), ['REQ-2 changed', 'REQ-3 added']);
    assert.deepEqual(await changes(first, second), ['REQ-2 changed']);
    assert.deepEqual(await changes(await now()), []);
  });

  test('a link turns suspect when the meaning at its other end changes, until it is made again', async () => {
    const { add, call, get, keys, link, update, workspace } = ledger(server());
    await add('one');
    await add('two');
    await call('cards_create', { title: 'Do it' });
    const { note_id } = await call('vault_put', { title: 'Why', body: 'Because.' });
    const ends = { card: 'CARD-1', depends_on: 'REQ-2', file: 'src/a.ts', note: note_id };
    const linkAll = async () => {
      for (const [type, target] of Object.entries(ends)) await link('REQ-1', type, target);
    };
    const suspects = async () =>
      (await get('REQ-1')).links.filter(({ suspect }) => suspect !== false).map(({ type }) => type);
    await linkAll();
    await update('REQ-2', { title: 'second' });
    await call('cards_update', { cardId: 'CARD-1', priority: 0 });
    assert.deepEqual(await suspects(), []);
    await update('REQ-2', { statement: 'Something else must hold.' });
    await call('cards_update', { cardId: 'CARD-1', title: 'Do another thing' });
    await call('vault_update', { noteId: note_id, body: 'For another reason.', expectedRevision: 1 });
    writeTree(workspace, { 'src/a.ts': 'new' });
    assert.deepEqual([await suspects(), await keys({ suspect: true })], [Object.keys(ends), ['REQ-1']]);
    await linkAll();
    assert.deepEqual(await suspects(), []);
    const outsider = await ledger(server(), workspace, { domains: ['ledger'] }).get('REQ-1');
    assert.deepEqual(outsider.links[0], { type: 'card', direction: 'out', target: 'CARD-1', suspect: null });
  });

  test('impact follows dependants around a cycle, from a key or from paths', async () => {
    const { add, call, link } = ledger(server());
    await add('one', { files: ['src/a.ts'] });
    await add('two', { parent: 'REQ-1' });
    for (const title of ['three', 'four', 'five']) await add(title);
    await link('REQ-3', 'depends_on', 'REQ-2');
    await link('REQ-1', 'depends_on', 'REQ-3');
    await link('REQ-1', 'conflicts_with', 'REQ-4');
    const reached = async (input) =>
      (await call('ledger_impact', input)).items.map(({ key, depth }) => `${key}:${depth}`);
    assert.deepEqual(await reached({ paths: ['src/a.ts'] }), ['REQ-1:0', 'REQ-2:1', 'REQ-4:1', 'REQ-3:2']);
    assert.deepEqual(await reached({ key: 'REQ-2' }), ['REQ-2:0', 'REQ-3:1', 'REQ-1:2']);
    assert.deepEqual(await reached({ paths: ['src/a'] }), []);
  });

  test("a brief has the card's requirements with their state, for those who may read them", async () => {
    const { add, call, link, report, workspace } = ledger(server());
    for (const title of ['lockout', 'export', 'search']) await add(title);
    const title = 'Do it, and mind REQ-3';
    const card = { ...(await call('cards_create', { title })), title };
    await link('REQ-1', 'card', card.card_id);
    await report({ 'REQ-1': 'failed' });
    const gather = async (point, input, client = call) => (await client('judge_gather', { point, input })).value;
    const { items } = await gather('context.brief', { card, query: '' });
    assert.deepEqual(
      items.map(({ text }) => text.split('\n')[0]),
      ['REQ-1 lockout (proposed, failing)', 'REQ-3 search (proposed, unverified)'],
    );
    const search = { query: 'export', limit: 5 };
    assert.deepEqual(
      (await gather('context.search', search)).map(({ id }) => id),
      ['REQ-2'],
    );
    assert.equal(
      await gather('context.search', search, ledger(server(), workspace, { domains: ['judge'] }).call),
      undefined,
    );
  });
}
