import { existsSync, readFileSync } from 'node:fs';
import { eventually, type Loose } from '../harness/index.ts';
import type { Journal } from './load.ts';
import { type Caller, everyRow } from './stage.ts';
import type { Site } from './steps.ts';
import type { Trial } from './trial.ts';

function counted(values: string[]): (value: string) => number {
  const counts = new Map<string, number>();
  for (const value of values) counts.set(value, (counts.get(value) ?? 0) + 1);
  return (value) => counts.get(value) ?? 0;
}

const isDue = ({ next_run_at }: Loose): boolean => Date.parse(next_run_at) < Date.now() + 60_000;

async function settle(call: Caller): Promise<void> {
  await eventually(async () => !(await everyRow(call, 'schedules_list')).some(isDue), 90_000);
  await eventually(async () => (await call('runs_list', { status: 'running' })).total === 0, 90_000);
  await eventually(async () => (await call('sessions_list', { status: 'running' })).total === 0, 90_000);
}

/**
 * Holds what the callers were told against what is stored, and names each difference. `relayed` says that a proxy or
 * another server may have repeated a call without its caller knowing.
 */
export async function reckon(
  call: Caller,
  site: Site,
  journal: Journal,
  { figure }: Trial,
  relayed = false,
): Promise<string[]> {
  await settle(call);
  const problems = [...journal.failures];
  const expect = (what: string, found: number, least = 1, most = least): void =>
    void ((found >= least && found <= most) || problems.push(`${what}: found ${found} times`));
  const column = async (tool: string, field: string, input?: object): Promise<(value: string) => number> =>
    counted((await everyRow(call, tool, input)).map((row) => row[field]));

  const [cards, notes] = [await column('cards_list', 'title'), await column('vault_list', 'title')];
  const [requirements, sessions] = [await column('ledger_list', 'title'), await column('sessions_list', 'title')];
  const [done, branches] = [await column('cards_list', 'key', { zone: 'Done' }), await column('branches_list', 'name')];
  const checkpoints = await column('timetravel_list', 'checkpoint_id');
  const schedules = new Map((await everyRow(call, 'schedules_list')).map((row) => [row.name, row]));
  const ran = counted(readFileSync(site.taskLog, 'utf8').split('\n'));
  const of = (name: string): Journal['answers'] => journal.answers.filter(({ tool }) => tool === name);
  const claims = counted(of('cards_claim').map(({ result }) => result.card?.key));
  const bothSteps = (what: string, mark: string, times = 1): void =>
    [cards, notes].forEach((rows) => expect(`a step of ${what}`, rows(mark), times));

  const checks: Record<string, (what: string, mark: string, result: Loose) => unknown> = {
    cards_create: (what, mark) => expect(what, cards(mark)),
    cards_claim: (what, _, { card }) => card && expect(`${what} of ${card.key}`, claims(card.key)),
    cards_move: (what, _, { key }) => expect(what, done(key)),
    vault_put: (what, mark) => expect(what, notes(mark)),
    ledger_add: (what, mark) => expect(what, requirements(mark)),
    async recipes_run(what, mark, { run_id }) {
      const { status, error, waiting_for } = await call('runs_get', { runId: run_id });
      if (status !== 'completed') problems.push(`${what}: ${JSON.stringify({ status, error, waiting_for })}`);
      bothSteps(what, mark);
    },
    schedules_put(what, mark, { next_run_at }) {
      const { last_outcome, last_error } = schedules.get(mark) ?? { last_error: 'it is gone' };
      if (last_error) problems.push(`${what}: ${last_outcome}: ${last_error}`);
      else bothSteps(what, mark, isDue({ next_run_at }) ? 1 : 0);
    },
    timetravel_checkpoint: (what, _, { checkpoint_id }) => expect(what, checkpoints(checkpoint_id)),
    sessions_create: (what, mark) => expect(what, sessions(mark)),
    async sessions_prompt(what, mark, { task_id }) {
      const [{ status, failure, error }] = (await call('tasks_wait', { taskIds: [task_id] })).tasks;
      if (status !== 'completed' && failure !== 'server_stopped')
        problems.push(`${what}: ${status}, ${failure}: ${error}`);
      expect(`the task of ${what}`, ran(mark), status === 'completed' ? 1 : 0, 1);
    },
    branches_create(what, mark, { path, status }) {
      if (site.kept.has(mark)) expect(what, branches(mark) * Number(status !== 'ready' || existsSync(path)));
    },
    branches_delete: (what, mark) => expect(`the branch after ${what}`, branches(mark), 0),
    audit_triage: () => {},
    audit_scan: () => {},
  };
  let writes = 0;
  for (const [tool, check] of Object.entries(checks)) {
    const audited = await column('calls_list', 'actor', { tool, outcome: 'ok' });
    for (const { mark, tries, result } of of(tool)) {
      writes++;
      await check(`${tool} ${mark}`, mark, result);
      // A replay has a row of its own.
      expect(`the audit row of ${tool} ${mark}`, audited(mark), 1, relayed ? Infinity : tries);
    }
  }
  const revisions = of('audit_triage').map(({ result }) => result.revision);
  const [finding] = (await call('audit_findings', { status: 'accepted' })).items;
  expect('a revision for each triage', new Set(revisions).size, revisions.length);
  expect('the last triage', Number(finding.revision >= Math.max(...revisions)));
  const chain = await call('ledger_verify');
  if (!chain.gate.passed) problems.push(`ledger_verify: ${chain.gate.reason}`);

  figure('calls', journal.answers.length);
  figure('acknowledged writes', writes);
  figure('repeated', journal.repeated.length);
  figure('outcome unknown', journal.unknown);
  return problems;
}
