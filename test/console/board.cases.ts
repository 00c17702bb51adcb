import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { AGENT_NAME, makeRepository, setStage } from '../../client/demo/stage.ts';
import { eventually, tempFolder, writeTree } from '../harness/index.ts';
import { teammate } from '../plugins/swarm/sessions/swarm.ts';
import { MARKUP, openConsole } from './browser.ts';
import { project, server, test } from './stage.ts';

test('a card is added, edited, commented on and dragged, and markup in it stays text', async () => {
  const { tab, call } = await project();
  await tab.check('overview-empty');
  await tab.go('board');
  await tab.see('No cards yet');
  await tab.check('board-empty');

  await tab.press('New card');
  for (const label of ['Title', 'Description', 'Acceptance criteria', 'Assignee']) await tab.fill(label, MARKUP);
  await tab.fill('Labels', '<i id=injected>');
  await tab.check('board-new');
  await tab.press('Add card');
  await tab.see('Added CARD-1');
  await call('cards_create', { title: 'Cache the price list', blockedBy: ['CARD-1'], priority: 1, labels: ['api'] });
  await call('cards_create', { title: 'Retry failed payments' });
  await call('cards_claim', { cardId: 'CARD-3' });
  await call('boards_place', { entityId: 'f00dfeed', title: 'fix/retries', zone: 'Review' });
  await tab.see('Blocked');
  await tab.see('fix/retries');
  await tab.check('board');

  const zone = (name: string) => tab.page.getByRole('region', { name, exact: true });
  await tab.page.getByText('CARD-1', { exact: true }).dragTo(zone('Review'));
  await zone('Review').getByText('CARD-1').waitFor();
  assert.equal((await call('cards_get', { cardId: 'CARD-1' })).zone, 'Review');
  await tab.page.getByText('fix/retries').dragTo(zone('Done'));
  await zone('Done').getByText('fix/retries').waitFor();

  await zone('Review').getByText('CARD-1').click();
  await tab.fill('Add a comment', `**Looks good** ${MARKUP}`);
  await tab.press('Comment');
  await tab.page.locator('strong', { hasText: 'Looks good' }).waitFor();
  await tab.page.getByRole('checkbox').click();
  await eventually(async () => (await call('cards_get', { cardId: 'CARD-1' })).criteria[0].done);
  await tab.see('Cache the price list');
  await tab.check('board-card');

  await tab.go('overview');
  await tab.see('CARD-1 is ready for review');
  await tab.see('CARD-3 is held by');
  await tab.check('overview');

  await call('cards_release', { cardId: 'CARD-3' });
  for (const zoneId of ['Doing', 'Review']) await call('zones_delete', { zoneId });
  await tab.go('board');
  await zone('In no zone').getByRole('button').click();
  await tab.fill('Above the card', 'CARD-2');
  await tab.press('Move');
  await zone('Todo').locator('[data-index="0"]', { hasText: 'CARD-1' }).waitFor();
  await tab.close();
});

test("an edit that someone else's overtook is kept, and saved over only the same field of theirs, on request", async () => {
  const { tab, call } = await project();
  await call('cards_create', { title: 'First', description: 'x'.repeat(9000) });
  await tab.go('board/CARD-1?edit=1');
  await tab.fill('Title', 'Mine');
  await call('cards_update', { cardId: 'CARD-1', title: 'Theirs', assignee: 'ann' });
  await tab.see('Someone has changed this');
  await tab.page.reload();
  await tab.press('Save');
  await tab.page.getByRole('alert').waitFor();
  assert.equal((await call('cards_get', { cardId: 'CARD-1' })).title, 'Theirs');
  await tab.press('Save over it');
  await tab.page.getByRole('heading', { name: 'Mine' }).waitFor();
  const { description, assignee } = await call('cards_get', { cardId: 'CARD-1', descriptionLimit: 10_000 });
  assert.deepEqual([description.length, assignee], [9000, 'ann']);

  const long = `${'word '.repeat(1000)}The end.`;
  await tab.fill('Add a comment', long);
  const typeOn = () => tab.fill('Add a comment', `${long}One more`);
  await tab.page.route('**/cards_comment', (route) => typeOn().then(() => route.continue()), { times: 1 });
  await tab.press('Comment');
  await tab.page.locator('.card-comment', { hasText: 'word The end.' }).waitFor();
  await eventually(async () => (await tab.page.getByLabel('Add a comment').inputValue()) === 'One more');
  await tab.close();
});

test('a write whose reply is lost is made once, and a draft outlasts a save in another tab', async () => {
  const { tab, call } = await project();
  const { page } = tab;
  const cardId = (await call('cards_create', { title: 'Talk' })).card_id;
  await tab.go('board/CARD-1');
  const other = await page.context().newPage();
  await other.goto(page.url());
  await other.getByLabel('Add a comment', { exact: true }).fill('Still unsent');
  const loseReply = async (text) => {
    await page.route('**/cards_comment', (route) => route.fetch().then(() => route.abort()), { times: 1 });
    await tab.fill('Add a comment', text);
    await tab.press('Comment');
    await tab.see('The server does not answer');
  };
  const send = async () => {
    await tab.press('Comment');
    await eventually(async () => (await page.getByLabel('Add a comment', { exact: true }).inputValue()) === '');
  };
  await loseReply('Said once');
  await page.reload();
  await send();
  await loseReply('Said first');
  await tab.fill('Add a comment', 'Said next');
  await send();
  const said = JSON.stringify(await call('cards_get', { cardId })).match(/Said \w+/g);
  assert.deepEqual(said?.sort(), ['Said first', 'Said next', 'Said once']);
  await other.reload();
  assert.equal(await other.getByLabel('Add a comment', { exact: true }).inputValue(), 'Still unsent');
  await tab.close();
});

test('a key of few domains gets a live board, which says what could not be read or saved', async () => {
  const { key } = await server.call('keys_create', { name: 'few', domains: ['boards', 'zones', 'cards'] });
  const workspace = tempFolder();
  await server.connect({ workspace }).call('boards_list');
  const { tab, call } = await project({ token: key }, workspace);
  await tab.go('board');
  await tab.see('No cards yet');
  await call('cards_create', { title: 'Fresh', criteria: ['Works'] });
  await tab.see('Fresh');

  const refuse = (path: string | RegExp, error: string, times?: number) =>
    tab.page.route(path, (route) => route.fulfill({ status: 500, json: { code: 'internal', error } }), { times });
  await refuse(/cards_(history|check)/, 'The disk is full.');
  await tab.go('board/CARD-1');
  await tab.page.getByRole('dialog').getByText('The disk is full.').waitFor();
  await tab.page.getByRole('checkbox').click();
  await tab.page.locator('.toast').waitFor();
  assert.equal(await tab.page.getByRole('checkbox').isChecked(), false);
  await tab.press('Close');

  await refuse('**/cards_list', 'No index.', 1);
  await tab.page.keyboard.press('Control+k');
  await tab.page.keyboard.insertText('fresh');
  await tab.see('Not everything was searched. No index.');
  await tab.page.keyboard.press('Escape');

  // One read meets a server that is away, while the stream of events stays open. Then the stream is refused, once.
  await tab.page.route('**/cards_get', (route) => route.abort(), { times: 1 });
  await refuse(/api\/events/, 'Too many streams.', 1);
  await tab.go('board/CARD-1');
  await tab.page.getByRole('dialog').getByText('This page is not up to date. Too many streams.').waitFor();
  await tab.page.getByRole('heading', { name: 'Fresh' }).waitFor();
  await tab.gone('not up to date');
  await tab.close();
});

test('a trigger that waits or has failed is on the Overview, readable on a phone, and is settled there', async () => {
  const { tab, call, workspace } = await project({ viewport: { width: 360, height: 700 } });
  await call('zones_create', { name: 'Plan', trigger: { recipe: 'absent' } });
  await server.connect({ workspace, access: 'write' }).call('cards_create', { title: 'A', zone: 'Plan' });
  await tab.see('The trigger of Plan for CARD-1 waits for approval');
  const cut = await tab.page
    .locator('.lines a > *')
    .evaluateAll((all) => all.map((e) => e.scrollWidth > e.clientWidth));
  assert.deepEqual(cut, [false, false]);
  await tab.press('Approve');
  await tab.press('Confirm');
  await tab.see('The trigger of Plan for CARD-1 failed');
  await tab.press('Dismiss');
  await tab.gone('The trigger of Plan');
  assert.equal((await call('triggers_list')).items[0].status, 'dismissed');
  await tab.close();
});

test('a long zone renders only what is in view, to its last card, and a viewer gets no controls', async () => {
  const { tab, call } = await project({ access: 'read' });
  await call('cards_create_many', {
    cards: Array.from({ length: 400 }, (_, index) => ({ title: `Task ${index + 1}.` })),
  });
  await tab.go('board');
  await tab.see('Task 1.');
  assert.ok((await tab.page.locator('.board-card').count()) < 30);
  await eventually(async () => {
    await tab.page.locator('.virtual').evaluate((list) => (list.scrollTop = list.scrollHeight));
    return tab.page.getByText('Task 400.').count();
  });
  assert.equal(await tab.page.locator('[draggable=true]').count(), 0);
  await tab.go('board/CARD-7');
  await tab.see('Activity');
  assert.deepEqual(await tab.buttons(), ['Close']);
  assert.equal(await tab.page.locator('dialog :is(input, select, textarea)').count(), 0);
  await tab.close();
});

test('the swarm is started from the board, and its work is reviewed and merged there', async () => {
  const folder = tempFolder();
  const workspace = join(folder, 'shop');
  makeRepository(workspace);
  await setStage(server.connect({ workspace }).call, folder, true);
  const { tab, call } = await project({}, workspace);
  await tab.go('board');
  await tab.press('Start the swarm');
  await tab.page.getByLabel('Agent').selectOption(AGENT_NAME);
  await tab.fill('At most this many cards', '1');
  await tab.check('board-swarm');
  await tab.press('Start');
  await tab.see(/^Swarm \w+$/);
  await call('swarm_wait');
  await tab.page.getByRole('region', { name: 'Review' }).getByText('Add up the cart').click();
  await tab.see('check passed');
  await tab.page.locator('.added', { hasText: 'export const total' }).waitFor();
  await tab.check('board-review');
  const member = await openConsole(server, { workspace, token: (await teammate(server, workspace)).key });
  await member.go('board/CARD-1');
  await member.page.locator('.added', { hasText: 'export const total' }).waitFor();
  assert.ok(!(await member.buttons()).includes('Merge'));
  await tab.press('Merge');
  const { branch_id: branchId, name } = (await call('branches_list')).items[0];
  writeTree((await call('branches_get', { branchId })).path, { 'late.txt': 'Added after the review\n' });
  await call('branches_commit', { branchId, message: 'Add more' });
  await call('branches_share', { branchId, level: 'prompt' });
  await tab.page.locator('.added', { hasText: 'Added after the review' }).waitFor();
  await tab.press('Confirm');
  await tab.see(`${name} has changed since it was reviewed`);
  await tab.press('Merge');
  await tab.press('Confirm');
  await tab.see('Merged CARD-1 into main');
  assert.equal(execFileSync('git', ['log', '-1', '--format=%s'], { cwd: workspace }).toString(), 'Add up the cart\n');
  assert.equal((await call('cards_get', { cardId: 'CARD-2' })).ready, true);

  const idler = {
    name: 'idler',
    kind: 'command',
    command: process.execPath,
    args: ['-e', 'setTimeout(() => {}, 6e4)'],
  };
  await call('agents_put', idler);
  await call('swarm_start', { agent: 'idler', maxCards: 1 });
  await Promise.all([tab, member].map((each) => each.go('board').then(() => each.see('Swarm running'))));
  assert.ok(!(await member.buttons()).includes('Stop the swarm'));
  await tab.press('Stop the swarm');
  await tab.press('Confirm');
  await member.see('Swarm stopped');
  await call('agents_delete', { name: 'idler' });
  await member.close();
  await tab.close();
});
