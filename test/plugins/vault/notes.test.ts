import assert from 'node:assert/strict';
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import Sqlite from 'better-sqlite3';
import fc from 'fast-check';
import { databaseFiles } from '../../../offline/sqlite.ts';
import { eventually, gitRepo, startServer, store, suite, tempFolder, type TestServer } from '../../harness/index.ts';

const test = suite('vault notes');
let server: TestServer;
const BRIEFER = `
import { Extensions, inject, plugin, tool } from 'orrery/plugin';
import { z } from 'zod';
@plugin({ name: 'briefer', description: 'Gathers a brief' })
export default class Briefer {
  constructor(@inject(Extensions) private readonly extensions: Extensions) {}
  @tool({ access: 'read', long: true, description: 'Ask.', input: z.object({ query: z.string(), shared: z.boolean() }) })
  ask(input) { return this.extensions.gather('context.brief', input); }
}`;
test.before(
  async () => (server = await startServer({ plugins: ['vault'], files: { 'plugins/briefer/index.ts': BRIEFER } })),
);
test.after(() => server.stop());

function fresh(workspace = tempFolder()) {
  const client = server.connect({ workspace });
  const put = (title, body = '', more = {}) => client.call('vault_put', { title, body, ...more });
  const get = (noteId, more = {}) => client.call('vault_get', { noteId, ...more });
  const titles = async (tool, input = {}) => (await client.call(tool, input)).items.map((item) => item.title);
  const link = (from, to, relation = 'next') => client.call('vault_link', { from, to, relation });
  return {
    ...client,
    workspace,
    put,
    get,
    titles,
    link,
    find: (query, more = {}) => titles('vault_search', { query, ...more }),
  };
}

test('a list by kind, tags and state agrees with the notes, whatever was done to them', async () => {
  const [name, kind] = [fc.constantFrom('A', 'B', 'C', 'D', 'E', 'F'), fc.constantFrom('fact', 'rule')];
  const tags = fc.subarray(['a', 'kind:fact', '5%"'], { minLength: 1 });
  const tool = fc.constantFrom('update', 'update', 'append', 'archive', 'restore', 'merge', 'purge');
  const steps = fc.sample(fc.record({ tool, noteId: name, other: name, kind, tags }), { seed: 3, numRuns: 30 });
  const { key } = await server.call('keys_create', {
    name: 'test',
    userId: (await server.call('users_create', { email: 'lister@example.com', role: 'admin' })).user_id,
  });
  const { call } = server.connect({ token: key });
  const filters = [
    {},
    { kind: 'Fact' },
    { tags: ['#A'] },
    { tags: ['kind:fact', '5%"'] },
    { kind: 'rule', tags: ['a'] },
  ];
  for (const [at, { tool, noteId, other, kind, tags }] of steps.entries()) {
    const scope = noteId < 'E' ? 'project' : 'user';
    const { revision } = await call('vault_get', { noteId }).catch(() =>
      call('vault_put', { title: noteId, body: '', scope, tags }),
    );
    const input = {
      update: { noteId, kind, tags, expectedRevision: revision, title: at % 2 ? noteId : `${noteId}${at}` },
      append: { noteId, text: 'More' },
      merge: { from: noteId, into: other },
    }[tool];
    await call(`vault_${tool}`, input ?? { noteId }).catch((error) => assert.notEqual(error.code, 'internal'));
    if (at % 10 < 9) continue;
    // The past is listed from the revisions, with no help from an index.
    const asOf = new Date(Date.now() + 60_000).toISOString();
    for (const filter of filters) {
      for (const state of ['active', 'archived', 'all']) {
        const page = { ...filter, state, limit: at < 10 ? 1 : 2, offset: at > 20 ? 1 : 0 };
        assert.deepEqual(await call('vault_list', page), await call('vault_list', { ...page, asOf }));
      }
    }
  }
  assert.ok((await call('vault_list', { tags: ['a'], state: 'all' })).total > 3);
});

test('a relation outlives an append, and a number sign may be part of a title', async () => {
  const { put, get, call } = fresh();
  await put('Fix for #12');
  await put('Log', '- caused_by [[Fix for #12]] (see [[Other#Part]])');
  await call('vault_append', { noteId: 'Log', text: 'Later: [[Third]]' });
  assert.deepEqual(
    (await get('Log')).links.map(({ relation, title, note_id }) => [relation, title, !!note_id]),
    [
      ['caused_by', 'Fix for #12', true],
      ['mentions', 'Other', false],
      ['mentions', 'Third', false],
    ],
  );
});

test('a long note has its links, its snippet and its near-duplicate', async () => {
  const { put, get, call, fail } = fresh();
  const filler = Array.from({ length: 9000 }, (_, at) => `w${at}`).join(' ');
  const body = `${filler}\n\nThe café retries [[Real]] and \`[[Code]]\`.\n\n${filler}`;
  await put('Long', body);
  assert.deepEqual(
    (await get('Long')).links.map(({ title }) => title),
    ['Real'],
  );
  assert.match((await call('vault_search', { query: 'cafe retry' })).items[0].snippet, /café retries/);
  assert.equal((await put('Copy', `${body} more`)).similar[0].title, 'Long');
  assert.equal((await fail('vault_put', { title: 'Many', body: '[[a]]'.repeat(10_001) })).code, 'too_large');
});

test('a brief that others will read holds no private note', async () => {
  const { put, call } = fresh();
  await put('Ours', 'About quokkas');
  const { note_id } = await put('Mine', 'My view of quokkas', { scope: 'user' });
  const brief = async (shared) =>
    (await call('briefer_ask', { query: 'quokka', shared })).results[0].value.items.map(({ text }) => text.slice(0, 4));
  assert.deepEqual([(await brief(false)).sort(), await brief(true)], [['Mine', 'Ours'], ['Ours']]);
  await call('vault_purge', { noteId: note_id });
});

/** A moment after every earlier write and before every later one. */
async function moment() {
  const now = Date.now();
  await eventually(() => Date.now() > now);
  return new Date(now).toISOString();
}

test('a note is read by id, prefix or title, and a taken title is a conflict that names it', async () => {
  const { put, get, fail } = fresh();
  const { note_id } = await put('Retry policy', 'Five times.', { kind: 'Decision', tags: ['#Queue', 'queue'] });
  for (const name of [note_id, note_id.slice(0, 8), ' retry  POLICY'])
    assert.equal((await get(name)).body, 'Five times.');
  const { kind, tags, revision } = await get(note_id);
  assert.deepEqual([kind, tags, revision], ['decision', ['queue'], 1]);
  const taken = await fail('vault_put', { title: 'RETRY policy', body: 'Other' });
  assert.deepEqual([taken.code, taken.data.note_id], ['conflict', note_id]);
  assert.equal((await fail('vault_put', { title: '  ', body: '' })).code, 'service_validation_failed');
  assert.equal((await fresh().fail('vault_get', { noteId: note_id })).code, 'not_found');
});

test('a near-duplicate is saved and pointed out', async () => {
  const { put } = fresh();
  const first = await put(
    'Installs',
    'Always use pnpm for installs in this repository, because npm breaks the lock file.',
  );
  assert.equal((await put('Tests', 'Always run the tests in this repository before a push.')).similar, undefined);
  const again = await put('Packages', 'Use pnpm for installs in the repository, since npm breaks the lock file.');
  assert.deepEqual(again.similar, [{ note_id: first.note_id, title: 'Installs' }]);
});

test('an update needs the revision, or a passage that occurs once', async () => {
  const { put, get, call, fail, find } = fresh();
  await put('N', 'aaa walrus');
  assert.match((await fail('vault_update', { noteId: 'N', body: 'x' })).error, /expectedRevision/);
  assert.match((await fail('vault_update', { noteId: 'N', oldText: 'aa', newText: '' })).error, /more than once/);
  assert.match((await fail('vault_update', { noteId: 'N', oldText: 'b', newText: '' })).error, /not in the note/);
  await call('vault_update', { noteId: 'N', oldText: 'walrus', newText: '$& otter' });
  assert.equal((await fail('vault_update', { noteId: 'N', body: 'x', expectedRevision: 1 })).code, 'conflict');
  assert.equal((await get('N')).body, 'aaa $& otter');
  assert.deepEqual([await find('walrus'), await find('otter')], [[], ['N']]);
});

test('16 clients that append to one note lose nothing, and history names each', async () => {
  const { put, get, call, workspace } = fresh();
  await put('Log');
  const agents = Array.from({ length: 16 }, (_, at) => `agent-${at}`);
  await Promise.all(
    agents.map(async (actor) => {
      const client = server.connect({ workspace, actor });
      for (const turn of [1, 2, 3]) await client.call('vault_append', { noteId: 'Log', text: `${actor}:${turn}` });
    }),
  );
  const lines = (await get('Log')).body.split('\n');
  assert.deepEqual(lines.toSorted(), agents.flatMap((actor) => [1, 2, 3].map((turn) => `${actor}:${turn}`)).sort());
  const { items } = await call('vault_history', { noteId: 'Log', limit: 48 });
  assert.deepEqual(
    items.map((item) => item.actor).reverse(),
    lines.map((line) => line.split(':')[0]),
  );
});

test('every revision reads back as it was written', async () => {
  const { put, get, call } = fresh();
  const text = fc.string({ unit: fc.constantFrom('a', '😀', '\n', 'é'), minLength: 1, maxLength: 3 });
  const edits = fc.sample(fc.tuple(fc.boolean(), text), { seed: 5, numRuns: 25 });
  const bodies = [''];
  await put('N');
  for (const [append, text] of edits) {
    if (append) await call('vault_append', { noteId: 'N', text });
    else await call('vault_update', { noteId: 'N', body: text, expectedRevision: bodies.length });
    bodies.push((await get('N')).body);
  }
  for (const [at, body] of bodies.entries()) assert.equal((await get('N', { revision: at + 1 })).body, body);
  await call('vault_restore', { noteId: 'N', revision: 7, expectedRevision: bodies.length });
  assert.equal((await get('N')).body, bodies[6]);
});

test('a long body comes in ranges of under 10 KB', async () => {
  const { put, get } = fresh();
  const body = '日本😀"\n'.repeat(2000);
  await put('Long', body);
  let read = '';
  for (let offset = 0; offset !== null;) {
    const part = await get('Long', { offset });
    assert.ok(Buffer.byteLength(JSON.stringify(part)) < 10_000);
    [read, offset] = [read + part.body, part.next_offset];
  }
  assert.equal(read, body);
});

test('a superseded note leaves results, and asOf reads the vault as it was', async () => {
  const { put, get, call, fail, find, titles, link } = fresh();
  const old = await put('Store', 'We use MySQL.');
  await put('Host', 'It runs in Oslo.');
  await link('Host', 'Store');
  const asOf = await moment();
  const next = await put('New store', 'We use Postgres.', { supersedes: 'Store' });
  await call('vault_update', { noteId: 'Host', title: 'Site', oldText: 'Oslo', newText: 'Bergen' });
  await call('vault_unlink', { from: 'Site', to: 'Store' });
  assert.deepEqual([await find('mysql oslo'), (await titles('vault_list')).sort()], [[], ['New store', 'Site']]);
  assert.equal((await get(old.note_id)).superseded_by, next.note_id);
  assert.match((await fail('vault_append', { noteId: 'Store', text: 'x' })).error, new RegExp(next.note_id));

  assert.deepEqual(await find('mysql postgres', { asOf }), ['Store', 'Host']);
  assert.deepEqual((await titles('vault_list', { asOf })).sort(), ['Host', 'Store']);
  assert.deepEqual(await titles('vault_neighbors', { noteId: 'Store', asOf }), ['Host']);
  assert.equal((await get('Host', { asOf })).body, 'It runs in Oslo.');
  assert.equal((await fail('vault_get', { noteId: 'New store', asOf })).code, 'not_found');
  assert.deepEqual(await find('bergen'), ['Site']);
});

test('archive hides, restore brings back, and purge leaves nothing', async () => {
  const { put, get, call, fail, find, titles } = fresh();
  await put('Before', 'old');
  const { note_id } = await put('Leak', 'hunter2', { supersedes: 'Before', tags: ['hunter2'] });
  await put('Other', 'See [[Leak]].');
  await call('vault_archive', { noteId: 'Leak' });
  assert.deepEqual([await find('hunter2'), await titles('vault_list', { state: 'archived' })], [[], ['Leak']]);
  await call('vault_restore', { noteId: 'Leak' });
  assert.deepEqual(await find('hunter2'), ['Leak', 'Other']);
  const asOf = await moment();
  await call('vault_purge', { noteId: 'Leak' });
  assert.deepEqual([await find('hunter2'), await find('hunter2', { asOf })], [[], []]);
  assert.equal((await fail('vault_history', { noteId: note_id })).code, 'not_found');
  assert.deepEqual((await get('Other')).links, [{ note_id: null, title: 'Leak', relation: 'mentions' }]);
  assert.equal((await get('Before')).state, 'archived');
  if (store !== 'sqlite') return;
  const db = new Sqlite(databaseFiles(server.home, 'default')[0], { readonly: true });
  assert.deepEqual(db.prepare(`select facet from vault_tallies where facet like '%hunter2%'`).all(), []);
  db.close();
});

test('a merge keeps the text, tags and links of both', async () => {
  const { put, get, call, link } = fresh();
  await put('Up', 'See [[A]].');
  await put('Down');
  await put('A', 'alpha [[Later]]', { tags: ['a'] });
  const { note_id } = await put('B', 'beta', { tags: ['b'] });
  for (const [from, to] of [
    ['A', 'Down'],
    ['B', 'Down'],
    ['A', 'B'],
  ])
    await link(from, to);
  await call('vault_merge', { from: 'A', into: 'B' });
  const { body, tags, links, backlinks } = await get('B');
  assert.deepEqual([body, tags], ['beta\n\n## A\n\nalpha [[Later]]', ['b', 'a']]);
  assert.deepEqual([links.map((l) => l.title), backlinks.map((l) => l.title)], [['Down', 'Later'], ['Up']]);
  assert.equal((await get('A')).superseded_by, note_id);
});

test('a [[link]] may precede its note, survives a rename, and is not read from code', async () => {
  const { put, get, call, fail } = fresh();
  await put(
    'From',
    '[[To#Part|shown]] `[[Code]]` [[text]](http://a.test)\n\n```\n[[Fence]]\n```\n- needs [[C# tips]]\n- [ ] x',
  );
  assert.deepEqual((await get('From')).links, [
    { note_id: null, title: 'To', relation: 'mentions' },
    { note_id: null, title: 'C# tips', relation: 'needs' },
  ]);
  const { note_id } = await put('to');
  await call('vault_update', { noteId: 'to', title: 'Renamed' });
  await put('To');
  await call('vault_append', { noteId: 'From', text: 'more' });
  assert.deepEqual((await get('From')).links[0], { note_id, title: 'Renamed', relation: 'mentions' });
  assert.deepEqual([(await get('Renamed')).backlinks.length, (await get('To')).backlinks], [1, []]);
  assert.match((await fail('vault_unlink', { from: 'From', to: 'Renamed' })).error, /vault_update/);
  await call('vault_update', { noteId: 'From', oldText: '[[To#Part|shown]]', newText: '' });
  assert.deepEqual((await get('Renamed')).backlinks, []);
});

test('walks agree with a plain breadth-first search on a graph with cycles', async () => {
  const { put, call, link } = fresh();
  const node = fc.noBias(fc.nat(11)).map(String);
  const edges = fc.sample(fc.tuple(node, node), { seed: 3, numRuns: 26 }).filter(([a, b]) => a !== b);
  for (let at = 0; at < 12; at++) await put(String(at));
  for (const [from, to] of edges) await link(from, to);
  for (const [direction, start] of [
    ['out', edges[0][0]],
    ['in', edges[1][1]],
    ['both', edges[2][0]],
  ]) {
    const back = edges.map(([a, b]) => [b, a]);
    const usable = { out: edges, in: back, both: [...edges, ...back] }[direction];
    const depths = new Map([[start, 0]]);
    for (const [at, depth] of depths)
      for (const [a, b] of usable) if (a === at && !depths.has(b)) depths.set(b, depth + 1);
    const { items } = await call('vault_neighbors', { noteId: start, depth: 6, direction });
    assert.ok(items.length > 2);
    assert.deepEqual(new Map([[start, 0], ...items.map((item) => [item.title, item.depth])]), depths);
    for (let to = 0; to < 12; to++) {
      const { path } = await call('vault_path', { from: start, to: String(to), direction });
      assert.equal(path.length - 1, depths.get(String(to)) ?? -1);
      for (const [at, step] of path.slice(1).entries()) {
        const ends = step.direction === 'out' ? [path[at].title, step.title] : [step.title, path[at].title];
        assert.ok(step.via === path[at].note_id && edges.some((edge) => edge.join() === ends.join()));
      }
    }
  }
  assert.equal((await call('vault_neighbors', { noteId: '5', relation: 'other' })).total, 0);
});

test('a private note follows its author, and shows to nobody else', async () => {
  const mine = fresh();
  const { project_id } = await server.call('projects_add', { path: mine.workspace });
  const user = await server.call('users_create', { email: 'ada@example.com', name: 'Ada', role: 'admin' });
  const { key } = await server.call('keys_create', { userId: user.user_id, name: 'test', access: 'admin' });
  const other = server.connect({ token: key, project: project_id });
  await mine.put('Shared', 'The zebra crossing. [[Diary]]');
  const view = async () => [
    await other.call('vault_search', { query: 'zebra diary' }),
    await other.call('vault_list'),
    await other.call('vault_get', { noteId: 'Shared' }),
    await other.call('vault_neighbors', { noteId: 'Shared' }),
    (await other.call('events_wait', { after: 0, types: ['vault.*'], timeoutMs: 0 })).items,
  ];
  const before = await view();
  const { note_id } = await mine.put('Diary', 'zebra thoughts on [[Shared]]', { scope: 'user' });
  await mine.link('Shared', 'Diary');
  assert.deepEqual(await view(), before);
  assert.equal((await other.fail('vault_purge', { noteId: note_id })).code, 'not_found');
  assert.equal(
    (await other.call('vault_put', { title: 'Diary', body: 'zebra thoughts on [[Shared]]' })).similar,
    undefined,
  );
  assert.deepEqual(await fresh().find('zebra'), ['Diary']);
  assert.deepEqual((await fresh().get('Diary')).links, []);
  assert.equal((await mine.fail('vault_append', { noteId: 'Diary', text: 'which?' })).code, 'conflict');
  assert.match((await mine.fail('vault_merge', { from: note_id, into: 'Shared' })).error, /same scope/);
  await mine.call('vault_purge', { noteId: note_id });
});

test('a note is stale once its file changes or goes, until it is confirmed or updated', async () => {
  const { put, get, call, titles, workspace } = fresh(tempFolder({ 'src/a.ts': 'one', 'src/b.ts': 'b' }));
  await put('A', 'about', { files: ['./src/a.ts', join(workspace, 'src/b.ts')] });
  await put('Free', 'about');
  writeFileSync(join(workspace, 'src/a.ts'), 'one');
  assert.equal((await get('A')).stale, false);
  writeFileSync(join(workspace, 'src/a.ts'), 'two');
  await call('vault_append', { noteId: 'A', text: 'more' });
  const { items } = await call('vault_search', { file: 'src/a.ts' });
  assert.deepEqual(
    items.map((item) => [item.stale, item.stale_reason]),
    [[true, 'src/a.ts has changed']],
  );
  assert.deepEqual(
    [await titles('vault_list', { stale: true }), await titles('vault_list', { stale: false })],
    [['A'], ['Free']],
  );
  assert.deepEqual(
    [await titles('vault_search', { file: 'src' }), await titles('vault_search', { file: 'sr' })],
    [['A'], []],
  );
  await call('vault_confirm', { noteId: 'A' });
  assert.equal((await get('A')).stale, false);
  rmSync(join(workspace, 'src/b.ts'));
  mkdirSync(join(workspace, 'src/b.ts'));
  assert.equal((await get('A')).stale_reason, 'src/b.ts is missing');
  assert.deepEqual((await call('vault_update', { noteId: 'A', oldText: 'more', newText: '' })).dropped_files, [
    'src/b.ts',
  ]);
  assert.equal((await get('A')).stale, false);
});

test('an anchor that cannot be checked is not called fresh', async () => {
  const home = fresh(tempFolder({ 'a.ts': 'a' }));
  await home.put('Mine', '', { scope: 'user', files: ['a.ts'] });
  assert.equal((await fresh(tempFolder({ 'a.ts': 'a' })).get('Mine')).stale, null);
  await home.call('vault_purge', { noteId: 'Mine' });
});

test('anchors stay inside the workspace, and off withheld files below run', async () => {
  const workspace = gitRepo({ '.gitignore': 'local.txt\n', 'local.txt': 'x', '.env': 'x', 'a.ts': 'a' });
  const writer = server.connect({ workspace, access: 'write' });
  const refusal = async (file) => (await writer.fail('vault_put', { title: 'T', body: '', files: [file] })).code;
  for (const file of ['local.txt', '.env', '.git/config', join(tempFolder({ f: '' }), 'f')]) {
    assert.equal(await refusal(file), 'forbidden', file);
  }
  assert.equal(await refusal('nothing.ts'), 'not_found');
  assert.equal((await writer.call('vault_put', { title: 'T', body: '', files: ['a.ts'] })).revision, 1);
});

test('search ranks titles first, follows links, filters and pages', async () => {
  const { put, call, find, titles, link } = fresh();
  await put('Deploys', 'How we ship.', { kind: 'howto', tags: ['ops', '100%'] });
  await put('Friday', `${'Filler words here. '.repeat(40)}We never deployed on a Friday.`, { tags: ['ops-old'] });
  const since = await moment().then(moment);
  await put('Reason', 'The pager.');
  await put('Apart', 'Nothing.');
  await link('Reason', 'Friday');
  const { items, total } = await call('vault_search', { query: 'when do we deploy?' });
  assert.deepEqual([items.map((item) => item.title), total], [['Deploys', 'Friday', 'Reason'], 3]);
  assert.match(items[1].snippet, /^….*never deployed/);
  assert.equal(items[2].via, items[1].note_id);
  assert.deepEqual(await find('deploy', { limit: 1, offset: 1 }), ['Friday']);
  for (const only of [{ tags: ['OPS'] }, { tags: ['100%'] }, { kind: 'howto' }]) {
    assert.deepEqual([await find('deploy', only), await titles('vault_list', only)], [['Deploys'], ['Deploys']]);
  }
  assert.deepEqual(await find('deploy pager', { since }), ['Reason']);
});

test('a note past a limit is refused, and nothing of it is kept', async () => {
  const { put, fail, get, titles } = fresh();
  assert.equal((await fail('vault_put', { title: 'Links', body: '[[a]] '.repeat(10_001) })).code, 'too_large');
  await put('Full', ' '.repeat(2 ** 20));
  assert.match((await fail('vault_append', { noteId: 'Full', text: 'x' })).error, /limits.textBytes/);
  assert.equal((await fail('vault_get', { noteId: 'Full', revision: 2 ** 40 })).code, 'invalid_tool_arguments');
  assert.deepEqual([await titles('vault_list'), (await get('Full')).revision], [['Full'], 1]);
});
