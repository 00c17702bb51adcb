import assert from 'node:assert/strict';
import { eventually } from '../harness/index.ts';
import { SCRIPTED, teammate } from '../plugins/swarm/sessions/swarm.ts';
import { MARKUP, openConsole } from './browser.ts';
import { project, server, test } from './stage.ts';

/** A project whose agent runs each prompt as a script. */
async function scripted(options = {}) {
  await server.call('agents_put', { name: 'scripted', kind: 'acp', command: process.execPath, args: [SCRIPTED] });
  return project(options);
}

const text = JSON.stringify;

test('a session is prompted, streams, is allowed and answered, and is stopped', async () => {
  const { tab, call, workspace } = await scripted();
  await tab.go('sessions');
  await tab.see('No sessions yet');
  await tab.press('New session');
  await tab.fill('Title', `Login ${MARKUP}`);
  await tab.page.getByLabel('Agent').selectOption('scripted');
  await tab.press('Create');
  await tab.see('Nothing has been said yet');

  const form = { type: 'object', properties: { port: { type: 'integer', title: 'Port' }, tls: { type: 'boolean' } } };
  await tab.fill(
    'Prompt',
    `const markup = ${text(MARKUP)};
agent.say('I will run the **tests**. ' + markup + ' ');
const first = await agent.ask({ title: 'Run npm test', kind: 'execute', rawInput: { command: 'npm test' } });
agent.update({ sessionUpdate: 'tool_call', toolCallId: 't', title: markup, status: 'completed' });
const second = await agent.ask({ title: 'Push ' + markup, kind: 'execute', rawInput: { command: markup } });
const { content } = await agent.request('elicitation/create', { mode: 'form', message: 'Where?', requestedSchema: ${text(form)} });
agent.say(['Got', first, second, JSON.stringify(content), ''].join(' '));
return agent.cancelled;`,
  );
  await tab.press('Send');
  await tab.page.locator('.session-reply strong', { hasText: 'tests' }).waitFor();
  const [{ session_id: sessionId }] = (await call('sessions_list')).items;
  await tab.go('overview');
  await tab.see('Run npm test');
  await tab.check('overview-request');
  await tab.press('Allow');
  await tab.page.getByRole('link', { name: /^Push/ }).click();
  await call('sessions_prompt', { sessionId, prompt: 'agent.say("Next.")' });
  await tab.page.locator('.session-request .pre').waitFor();
  await tab.check('sessions');

  const viewer = await openConsole(server, { workspace, access: 'read' });
  await viewer.see(/^Push/);
  assert.deepEqual(await viewer.buttons(), []);
  await viewer.go(`sessions/${sessionId}`);
  await viewer.page.locator('.session-request .pre').waitFor();
  await viewer.page.locator('.session-queue').waitFor();
  assert.deepEqual(await viewer.buttons(), []);
  await viewer.close();

  await tab.press('Deny');
  await tab.fill('Port', '8080');
  await tab.go('overview');
  await tab.page.getByRole('link', { name: /^Where/ }).click();
  await tab.press('Answer');
  await tab.see('Got allow_once reject_once {"port":8080,"tls":false}');
  await tab.press('Stop');
  await tab.page.locator('.session-reply', { hasText: 'Next.' }).waitFor();

  await tab.fill('Prompt', 'agent.say("From the child.")');
  await tab.page.getByLabel('Run it').selectOption('subsession');
  await tab.page.getByLabel('Prompt', { exact: true }).last().press('Control+Enter');
  await tab.page.getByRole('link', { name: 'Parent' }).waitFor();
  await tab.page.getByRole('img', { name: 'Child, level 1' }).waitFor();
  await tab.page.locator('.session-reply', { hasText: 'From the child.' }).waitFor();
  await tab.press('Archive');
  await tab.see('Bring back');
  await tab.gone('Run it');
  await tab.close();
});

test('a held queue is reordered, shows a conflict, loses a prompt and is resumed', async () => {
  const { tab, call, workspace } = await scripted();
  const { session_id: sessionId } = await call('sessions_create', { agent: 'scripted', title: 'Queue' });
  const queue = async (prompt: string) => (await call('sessions_prompt', { sessionId, prompt })).task_id;
  await call('tasks_wait', { taskIds: [await queue(`throw new Error(${text(MARKUP)})`)] });
  for (const name of ['a', 'b', 'c']) await queue(`//${name}`);
  const rows = tab.page.locator('.session-queue li');
  const order = (names: string) =>
    eventually(async () => (await rows.locator('.clip').allInnerTexts()).join('').replaceAll('/', '') === names);

  await tab.page.getByRole('link', { name: /holds 3 prompts/ }).click();
  await order('abc');
  await rows.nth(2).dragTo(rows.nth(0), { sourcePosition: { x: 60, y: 15 }, targetPosition: { x: 60, y: 4 } });
  await order('cab');
  await tab.press('Move down');
  await order('acb');

  await tab.page.route('**/tasks_reorder_queued', (route) => queue('//d').then(() => route.continue()), { times: 1 });
  await tab.press('Move down');
  await tab.see('your change was not made');
  await order('acbd');
  tab.tolerate(/409.*tasks_reorder_queued/);
  await tab.check('sessions-queue');

  const member = await openConsole(server, { workspace, token: (await teammate(server, workspace)).key });
  await member.go(`sessions/${sessionId}`);
  await member.see('//d');
  assert.deepEqual(await member.buttons(), ['New session', 'Resume', 'Queue']);
  await member.close();

  for (const left of ['cbd', 'bd', 'd']) {
    await tab.press('Cancel this prompt');
    await order(left);
  }
  await tab.press('Resume');
  await tab.page.locator('.session-prompt', { hasText: '//d' }).waitFor();
  await tab.close();
});

test('a long transcript opens at its end, scrolls to its start, and keeps a long block of code whole', async () => {
  const { tab, call } = await scripted();
  const { session_id: sessionId } = await call('sessions_create', { agent: 'scripted' });
  const prompt = `for (let n = 1; n <= 600; n++)
    agent.update({ sessionUpdate: 'plan', entries: [{ status: 'pending', priority: 'low', content: 'Step ' + n + '.' }] });
  agent.say('~~~\\n' + '# not a heading\\n'.repeat(250) + '~~~\\n\\n**The' + ' end**')`;
  await call('tasks_wait', { taskIds: [(await call('sessions_prompt', { sessionId, prompt })).task_id] });
  await tab.go(`sessions/${sessionId}`);
  await tab.page.locator('strong', { hasText: 'The end' }).waitFor();
  const code = (await tab.page.locator('.session-reply .pre').allInnerTexts()).join('\n');
  assert.equal(code.match(/^# not a heading$/gm)?.length, 250);
  assert.ok((await tab.page.locator('.session-message').count()) < 50);
  await eventually(async () => {
    await tab.page.getByRole('group', { name: 'Transcript' }).evaluate((list) => (list.scrollTop = 0));
    return tab.page.getByText('Step 1.').isVisible();
  });
  await tab.fill('Search the transcript', 'step 345.');
  await tab.see('Step 345.');
  await tab.gone('Step 344.');
  await tab.close();
});
