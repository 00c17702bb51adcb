import assert from 'node:assert/strict';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { basename } from 'node:path';
import { eventually, tempFolder, writeTree } from '../harness/index.ts';
import { MARKUP, openConsole } from './browser.ts';
import { project, server, test } from './stage.ts';

test('a tool is found by keyboard and run from its form, and the call is in the log', async () => {
  const { tab, call } = await project();
  await tab.page.keyboard.press('Control+k');
  await tab.page.keyboard.type('cards_create');
  await tab.page.getByRole('option', { name: 'cards_create' }).first().waitFor();
  await tab.check('palette');
  await tab.page.keyboard.press('Enter');
  await tab.page.getByLabel('title').fill(MARKUP);
  await tab.fill('priority', '1');
  await tab.fill('labels', 'a, b\nc');
  await tab.press('Run');
  await tab.see('"key": "CARD-1"');
  await tab.check('tools');
  const { title, priority, labels } = await call('cards_get', { cardId: 'CARD-1' });
  assert.deepEqual([title, priority, labels], [MARKUP, 1, ['a, b', 'c']]);

  await server.connect({ actor: MARKUP }).fail('cards_get', { cardId: 'CARD-99' });
  await tab.go('calls');
  await tab.fill('Actor', MARKUP);
  await tab.page.getByLabel('Outcome').selectOption('error');
  // One look at all the rows, since the table is empty for a moment after each filter.
  await eventually(async () => {
    const [, ...rows] = await tab.page.getByRole('row').allInnerTexts();
    return rows.length === 1 && /cards_get\s+not_found/.test(rows[0]);
  });
  await tab.check('calls');
  await tab.close();
});

test('an invited viewer signs in, sees no control but their own, and is out once disabled', async () => {
  const { tab, call, workspace } = await project();
  await call('vault_put', { title: 'Rules', body: 'Be kind.' });
  await tab.go('admin/users');
  await tab.press('Add user');
  await tab.fill('Email', 'vera@example.com');
  await tab.fill('Name', MARKUP);
  await tab.page.getByLabel('Role').selectOption('viewer');
  await tab.press('Add and invite');
  const invitation = await tab.page.getByText(/^orri_/).innerText();
  await tab.press('Close');
  await tab.check('admin-users');

  const guest = await openConsole(server, { token: false });
  await guest.check('sign-in');
  await guest.page.getByLabel('API key or an invitation').fill(invitation);
  // As on a server that is reached over plain HTTP.
  await guest.page.evaluate(`Object.defineProperty(window, 'isSecureContext', { value: false })`);
  await guest.press('Sign in');
  await guest.see(/^orr_/);
  assert.equal(await guest.page.getByRole('button', { name: 'Copy' }).count(), 0);
  await guest.press('Close');
  await guest.page.getByLabel('Project').selectOption(workspace.split('/').at(-1)!);
  for (const [place, shown] of [
    ['vault/Rules', 'Be kind.'],
    ['vault?new=1', 'Choose a note'],
    ['findings', 'No complete scan'],
    ['admin/users', 'vera@'],
    ['admin/keys', 'invitation'],
  ]) {
    await guest.go(place);
    await guest.see(shown);
    assert.deepEqual(await guest.buttons(), [], place);
  }

  await tab.go('admin/keys');
  await tab.press('New key');
  await tab.fill('Name', MARKUP);
  await tab.press('Make key');
  const token = await tab.page.getByText(/^orr_/).innerText();
  assert.equal((await server.connect({ token }).call('users_current')).access, 'write');
  await tab.press('Close');
  await tab.check('admin-keys');
  await tab.page.getByRole('row', { name: 'owner@localhost' }).getByRole('button', { name: 'Revoke' }).first().click();
  await tab.press('Confirm');
  await tab.see('revoked');

  await tab.go('admin/users');
  await tab.page.getByRole('row', { name: 'vera@' }).getByRole('button', { name: 'Disable' }).click();
  await tab.press('Confirm');
  await guest.see('This user has been disabled');
  await Promise.all([tab.close(), guest.close()]);
});

test("the manual's panel works in a stranger's plugin, is swapped when saved, and outlives a bad save", async () => {
  const panel = /```tsx\n(.*?)```/s.exec(readFileSync('docs/console.md', 'utf8'))![1];
  const plugin = `import { plugin, tool, Events, inject } from 'orrery/plugin'; import { z } from 'zod';
    @plugin({ name: 'pins', description: 'Notices' }) export default class Pins {
      texts = [];
      constructor(@inject(Events) private events) {}
      @tool({ access: 'read', description: 'List.' }) list() { return { texts: this.texts }; }
      @tool({ access: 'write', description: 'Pin.', input: z.object({ text: z.string() }) })
      async add({ text }) { this.texts.push(text); await this.events.publish('pins.added', {}); return {}; }
    }`;
  const { tab } = await project();
  await tab.go('tools/vault_restore');
  await tab.fill('revision', '3');
  writeTree(server.home, { 'plugins/pins/panel/index.tsx': panel, 'plugins/pins/index.ts': plugin });
  await tab.page.getByRole('link', { name: 'Pins', exact: true }).waitFor();
  assert.equal(await tab.page.getByLabel('revision', { exact: true }).inputValue(), '3');
  assert.ok(!(await tab.buttons()).includes('Save over it'));
  await tab.page.getByRole('link', { name: 'Pins', exact: true }).click();
  await tab.fill('Notice', 'Ship on Friday');
  await tab.press('Pin');
  await tab.page.locator('p', { hasText: 'Ship on Friday' }).waitFor();

  await tab.fill('Notice', 'half a thou');
  writeTree(server.home, { 'plugins/pins/panel/index.tsx': panel.replace('submit="Pin"', 'submit="Post"') });
  await tab.page.getByRole('button', { name: 'Post' }).waitFor();
  assert.equal(await tab.page.getByLabel('Notice').inputValue(), 'half a thou');

  writeTree(server.home, {
    'plugins/pins/panel/index.tsx': '\nconst = 1;',
    'plugins/pins/index.ts': `${plugin}\nconst = 2;`,
  });
  await tab.go('admin');
  await tab.see(/panel\/index\.tsx:2:7/);
  await tab.see(/pins\/index\.ts:9:7/);
  await tab.check('admin');
  await tab.go('pins');
  await tab.page.getByRole('button', { name: 'Post' }).waitFor();
  writeTree(server.home, { 'plugins/pins/panel/index.tsx': panel, 'plugins/pins/index.ts': plugin });
  await tab.close();
});

test('every page is reached from the menu of a phone and fits it, in a project with no folder too', async () => {
  const tab = await openConsole(server, { viewport: { width: 360, height: 700 }, colorScheme: 'dark' });
  const links = tab.page.locator('nav[aria-label=Pages] a');
  for (const title of await links.allTextContents()) {
    await tab.press('Menu');
    await links.getByText(title).click();
    await tab.page.getByRole('heading', { name: title, level: 1 }).waitFor();
    await tab.page.locator('.loading').first().waitFor({ state: 'detached' });
    assert.equal(await tab.page.evaluate('document.documentElement.scrollWidth'), 360, title);
    assert.deepEqual(await tab.page.getByRole('alert').allTextContents(), [], title);
  }
  await tab.press('Menu');
  await tab.press('Theme: system');
  assert.equal(await tab.page.evaluate('getComputedStyle(document.body).backgroundColor'), 'rgb(255, 255, 255)');
  await tab.check('menu');
  await tab.close();
});

test('the first load is under 250 KB, and another page on localhost cannot make the console act', async () => {
  const { tab, call } = await project();
  await tab.see('Nothing is waiting');
  const bytes = await tab.transferred();
  assert.ok(bytes > 50_000 && bytes < 250_000, `${bytes} bytes`);
  assert.ok(!tab.page.url().includes('code'));

  let cookie = '';
  const neighbour = createServer((request, response) => {
    cookie ||= request.headers.cookie ?? '';
    response.setHeader('Content-Type', 'text/html').end('<title>Another app</title>');
  }).listen(0, '127.0.0.1');
  await once(neighbour, 'listening');
  await tab.page.goto(`http://127.0.0.1:${neighbour.address().port}/api/`);
  const [url, body] = [`${tab.origin}/api/tools/cards_create`, '{"title":"Unasked"}'];
  await tab.page.evaluate(
    `fetch('${url}', { method: 'POST', mode: 'no-cors', credentials: 'include', body: '${body}' })`,
  );
  // The browser has given the neighbour the cookie, as it gives it to every port.
  assert.match(cookie, /^orrery\d+=/);
  assert.equal((await fetch(url, { method: 'POST', body, headers: { cookie, 'x-orrery-console': '' } })).status, 401);
  for (const client of [{ call }, server]) assert.equal((await client.call('cards_list')).total, 0);
  neighbour.close();
  await tab.close();
});

test('says so while the server is away, keeps what was typed, and goes on after a restart', async () => {
  const { tab, call } = await project();
  await tab.go('vault?new=1');
  await tab.fill('Title', 'Unsaved');
  await tab.fill('Text', 'Typed before the crash');
  await server.kill();
  await tab.see('The server is away');
  await tab.press('Save');
  await tab.see('The server does not answer');
  await server.restart();
  await tab.gone('The server is away');
  await tab.page.reload();
  await tab.press('Save');
  await tab.page.getByRole('heading', { name: 'Unsaved' }).waitFor();
  assert.equal((await call('vault_get', { title: 'Unsaved' })).body, 'Typed before the crash');

  await tab.press('Sign out');
  await tab.see('Sign in to Orrery');
  assert.deepEqual(await tab.page.context().cookies(), []);
  await tab.close();
});

test('says so when the server falls silent, and learns of a project made while the tab was hidden', async () => {
  const { tab } = await project();
  const show = (shown: boolean) =>
    tab.page.evaluate(`Object.defineProperty(document, 'hidden', { value: ${!shown}, configurable: true });
      document.dispatchEvent(new Event('visibilitychange'))`);
  await show(false);
  const folder = tempFolder();
  await server.connect({ workspace: folder }).call('cards_create', { title: 'Elsewhere' });
  await show(true);
  await tab.page.locator('option', { hasText: basename(folder) }).waitFor({ state: 'attached' });

  await tab.page.clock.install();
  await tab.page.route('**/api/console', () => {});
  await Promise.all([tab.page.waitForRequest('**/api/console'), show(true)]);
  await tab.page.clock.fastForward(10_000);
  await tab.see('The server is away');
  await tab.close();
});
