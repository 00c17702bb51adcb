import assert from 'node:assert/strict';
import { appendFileSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { gitRepo, writeTree } from '../harness/index.ts';
import { commit } from '../plugins/swarm/branches/project.ts';
import { teammate } from '../plugins/swarm/sessions/swarm.ts';
import { MARKUP, openConsole } from './browser.ts';
import { project, server, test } from './stage.ts';

test('a branch is made, its diff and overlaps are read, its environment runs, and it is merged', async () => {
  const { tab, call, workspace } = await project({}, gitRepo({ 'cart.ts': 'export const tax = 0;\n' }));
  await tab.go('branches');
  await tab.see('No open branches');
  await tab.press('New branch');
  await tab.fill('Name', MARKUP);
  await tab.press('Create');
  await tab.page.getByRole('alert').waitFor();
  tab.tolerate(/4\d\d.*branches_create/);
  await tab.fill('Name', 'tax');
  await tab.press('Create');
  await tab.see('No changes yet');

  const { path, revision } = await call('branches_get', { branchId: 'tax' });
  commit(path, { 'cart.ts': 'export const tax = 19;\n', '<img src=x id=injected>.md': `${MARKUP}\n` });
  const other = await call('branches_create', { name: 'discount', waitForReady: true });
  commit(other.path, { 'cart.ts': 'export const tax = 7;\n' });
  await call('branches_update', { branchId: 'tax', notes: MARKUP, expectedRevision: revision });
  await tab.page.locator('.added', { hasText: 'tax = 19' }).waitFor();
  await tab.check('branches');
  await tab.page.getByRole('link', { name: 'Overlaps' }).click();
  await tab.see('Would conflict');

  await tab.page.getByRole('link', { name: 'Environment' }).click();
  await tab.see('No environment is defined');
  await call('repos_import_environment', { text: 'environment: { start: tail -f dev.log }' });
  writeTree(path, { 'dev.log': `\u001b[32mready\u001b[0m ${MARKUP}\n` });
  await tab.press('Start');
  await tab.see(`ready ${MARKUP}`);
  appendFileSync(join(path, 'dev.log'), 'GET /cart 200\n');
  await tab.see('GET /cart 200');
  await tab.check('branches-environment');

  const viewer = await openConsole(server, { workspace, access: 'read' });
  await viewer.go('branches/tax/environment');
  await viewer.see(/^running$/);
  assert.deepEqual(await viewer.buttons(), []);
  await viewer.close();

  const member = await openConsole(server, { workspace, token: (await teammate(server, workspace)).key });
  await member.go('branches/discount');
  await member.see('tax = 7');
  await call('branches_share', { branchId: 'discount', level: 'none' });
  await call('branches_share', { branchId: 'tax', level: 'view' });
  await member.see('No branch has that id');
  await member.gone('tax = 7');
  await member.close();

  await tab.press('Stop');
  await tab.see(/^stopped$/);
  rmSync(join(path, 'dev.log'));
  commit(path, { 'late.txt': 'Added after the review\n' });
  await tab.press('Merge');
  await tab.press('Confirm');
  await tab.see('tax has changed since it was reviewed');
  await tab.page.getByRole('link', { name: 'Changes' }).click();
  await tab.see('Added after the review');
  await tab.press('Merge');
  await tab.press('Confirm');
  await tab.see('Merged into');
  assert.equal(readFileSync(join(workspace, 'cart.ts'), 'utf8'), 'export const tax = 19;\n');

  commit(other.path, { 'big.txt': 'a line of a long file\n'.repeat(20_000) });
  await tab.go('branches/discount');
  await tab.page.getByRole('link', { name: 'cart.ts' }).click();
  await tab.page.locator('.added', { hasText: 'tax = 7' }).waitFor();
  await tab.press('Merge');
  await tab.press('Confirm');
  await tab.see('These files conflict: cart.ts');
  await tab.close();
});
