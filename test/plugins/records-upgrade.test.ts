import assert from 'node:assert/strict';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import Sqlite from 'better-sqlite3';
import { startServer, suite, tempFolder } from '../harness/index.ts';

const test = suite('records from an earlier release');

/** Undoes the later migrations, and loses the triggers as a restore once did. */
const EARLIER = `
  delete from migrations where name like 'look-ups %' or name = 'tallies that outlast a restore';
  ${['ready_here', 'assignee', 'archived'].map((name) => `drop index kanban_cards_${name};`).join('')}
  delete from migrations where name in
    ('notes by kind and tag', 'cards by category, board and label', 'requirements by status');
  drop table vault_facets; drop table vault_tallies; drop trigger kanban_label_added; drop trigger kanban_card_ranked;
  ${['kanban_cards_category', 'kanban_cards_board', 'kanban_labels_ready', 'ledger_requirements_status'].map((name) => `drop index ${name};`).join('')}
  ${['ready_on', 'priority', 'position'].map((name) => `alter table kanban_labels drop column ${name};`).join('')}
  drop index ledger_entries_at; alter table ledger_entries drop column at;
  drop trigger kanban_card_added; drop trigger kanban_card_changed; update kanban_tallies set cards = 7;
  ${['source', 'origin', 'wording', 'list'].map((name) => `drop index ledger_requirements_${name};`).join('')}
  ${['source', 'origin', 'wording'].map((name) => `alter table ledger_requirements drop column ${name};`).join('')}`;

test('imported requirements, tags and labels are still recognised, and a restored board is counted anew', async () => {
  const server = await startServer({ plugins: ['kanban', 'ledger', 'vault'], sqliteOnly: true });
  try {
    const { call } = server.connect({ workspace: tempFolder() });
    const sheet = { text: 'id,statement\nA,It shall lock.\nB,It shall log.', group: 'rules' };
    await call('ledger_import', sheet);
    await call('cards_create', { title: 'One', labels: ['x'] });
    for (const title of ['One', 'Two']) await call('vault_put', { title, body: '', tags: ['x'] });
    await server.kill('SIGTERM');
    const file = readdirSync(server.home, { recursive: true, encoding: 'utf8' }).find(
      (path) => path.includes('default') && path.endsWith('.db') && !path.includes('before-migration'),
    );
    new Sqlite(join(server.home, file ?? '')).exec(EARLIER).close();
    await server.restart();

    assert.equal((await call('ledger_import', sheet)).unchanged, 2);
    assert.ok((await call('ledger_verify')).gate.passed);
    await call('cards_create', { title: 'Two' });
    assert.equal((await call('cards_list', { limit: 1 })).total, 2);
    assert.equal((await call('cards_claim', { label: 'x' })).card.title, 'One');
    const { items, total } = await call('vault_list', { tags: ['x'], limit: 1 });
    assert.deepEqual([items[0].title, total], ['Two', 2]);
  } finally {
    await server.stop();
  }
});
