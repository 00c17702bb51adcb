import assert from 'node:assert/strict';
import { suite, writeTree } from '../../../harness/index.ts';
import { project, read, startSwarm } from './project.ts';

const test = suite("a branch's levels in other plugins");
const RISKY = 'import requests\nrequests.get(merger_plans, verify=False)\n';
let server;

/** A branch with unshared work, a checkpoint and a finding, and a member who calls from the main checkout and from its worktree. */
async function scene(level) {
  const { call, fail, branch, user, root } = project(server);
  const { on, path } = await branch('plans');
  const owner = server.connect({ workspace: path });
  writeTree(path, { 'plan.py': RISKY });
  const { checkpoint_id: checkpointId } = await owner.call('timetravel_checkpoint');
  const { scan_id: scanId } = await owner.call('audit_scan');
  const { finding_id: findingId } = (await owner.call('audit_findings')).items[0];
  const ada = await user();
  const { key: token } = await server.call('keys_create', { name: 'second', userId: ada.user_id });
  const inside = server.connect({ workspace: path, token });
  await inside.call('retrieval_read', { path: 'plan.py' });
  await call('branches_share', { ...on, level });
  return { call, fail, on, root, path, ada, token, inside, checkpointId, scanId, findingId };
}

test.before(async () => {
  server = await startSwarm({ plugins: ['swarm', 'timetravel', 'audit', 'retrieval', 'recipes', 'kanban'] });
});
test.after(() => server.stop());

test("a private branch's worktree is refused by every way of naming it, until it is shared", async () => {
  const { call, on, root, path, ada, inside } = await scene('none');
  writeTree(root, { '.orrery/recipes/look.yaml': 'name: look\nsteps: [{ id: a, tool: repos_list }]\n' });
  const reading = { tool: 'retrieval_read', arguments: { path: 'plan.py' } };
  for (const { code, error } of [
    await inside.fail(reading.tool, reading.arguments),
    await ada.fail('read_tool', { ...reading, project: path }),
    await ada.fail('recipes_run', { name: 'look', runIn: path }),
  ]) {
    assert.deepEqual([code, /private branch/.test(error)], ['forbidden', true], error);
  }
  await assert.rejects((await inside.mcp()).listPrompts(), /private branch/);
  await call('branches_share', { ...on, user: ada.email, level: 'view' });
  assert.match(JSON.stringify(await inside.call(reading.tool, reading.arguments)), /merger_plans/);
});

test("a private branch's checkpoints and findings are hidden, even once it is deleted", async () => {
  const { call, fail, on, ada, token, checkpointId, scanId, findingId } = await scene('view');
  const { project } = await ada.call('sessions_current');
  await call('projects_update', { projectId: project.project_id, origin: `https://example.com/${scanId}/plans` });
  const remote = server.connect({ token, project: `https://example.com/${scanId}/plans` });
  const seen = async () => [
    (await ada.call('timetravel_list', { allWorkspaces: true })).total,
    (await remote.call('audit_findings')).total,
    (await ada.call('events_wait', { after: 0, types: ['audit.*', 'timetravel.*'], timeoutMs: 0 })).items.length,
  ];
  assert.deepEqual(await seen(), [1, 1, 3]);
  await call('branches_share', { ...on, level: 'none' });
  for (const [tool, input] of Object.entries({
    timetravel_show: { checkpointId, path: 'plan.py' },
    timetravel_diff: { from: checkpointId },
    timetravel_restore: { checkpointId, allowOtherWorkspace: true },
    audit_findings: { scanId },
    audit_triage: { findingId, status: 'accepted', reason: 'Mine now' },
  })) {
    assert.equal((await ada.fail(tool, input)).code, 'not_found', tool);
  }
  await call('branches_delete', { ...on, discard: (await fail('branches_delete', on)).data.discard });
  assert.deepEqual(await seen(), [0, 0, 0]);
  assert.ok((await call('timetravel_list', { allWorkspaces: true })).total > 0);
});

test('a member works in their own private branch, and closes it from inside to whoever put it on a board', async () => {
  const { user, root } = project(server);
  const [ada, bob] = [await user(), await user()];
  await server.call('projects_add', { path: root });
  const { path, branch_id: branchId } = await ada.call('branches_create', { name: 'mine', waitForReady: true });
  const { key: token } = await server.call('keys_create', { name: 'second', userId: ada.user_id });
  const inside = server.connect({ workspace: path, token });
  await inside.call('branches_share', { branchId, level: 'manage' });
  const { board_id: boardId } = await bob.call('boards_create', { name: 'Work' });
  await bob.call('branches_update', { branchId, boardId });
  await inside.call('branches_share', { branchId, level: 'none' });
  assert.doesNotMatch(JSON.stringify(await bob.call('boards_get', { boardId })), /mine/);
  const { checkpoint_id: checkpointId } = await inside.call('timetravel_checkpoint');
  writeTree(path, { 'a.txt': 'later\n' });
  await inside.call('timetravel_restore', { checkpointId });
  assert.equal(read(path, 'a.txt'), 'one\n');
  assert.equal((await ada.call('events_wait', { after: 0, types: ['timetravel.restored'] })).items.length, 1);
});

test('who may only view a branch can read its worktree, and cannot change it', async () => {
  const { path, inside, checkpointId } = await scene('view');
  writeTree(path, { 'plan.py': 'later\n' });
  assert.match(JSON.stringify(await inside.call('timetravel_diff', { from: checkpointId })), /later/);
  assert.match((await inside.fail('timetravel_restore', { checkpointId })).error, /may only view/);
  assert.match((await inside.fail('audit_export', { path: 'plan.py', overwrite: true })).error, /may only view/);
  assert.equal(read(path, 'plan.py'), 'later\n');
});
