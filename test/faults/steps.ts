import { join } from 'node:path';
import { gitRepo, type Loose, tempFolder, writeTree } from '../harness/index.ts';
import type { Caller } from './stage.ts';

const RECIPE = `name: twice
parameters:
  mark: { type: string }
steps:
  - { id: card, tool: cards_create, arguments: { title: '{{ params.mark }}', zone: Done } }
  - { id: note, tool: vault_put, arguments: { title: '{{ params.mark }}', body: 'See {{ steps.card.key }}' } }
`;

/** A brief runs git in every live branch, so with no end to them the load would slow down. */
const MOST_KEPT = 8;

/** What the mixed load works on. */
export interface Site {
  workspace: string;
  /** Each task adds its mark to this file. */
  taskLog: string;
  findingId: string;
  /** The branches that are not deleted again. */
  kept: Set<string>;
}

/** One piece of work. Whatever it makes is named `mark`. `send` gives nothing when the outcome is unknown. */
export type Step = (
  send: (tool: string, input: object) => Promise<Loose>,
  mark: string,
  site: Site,
) => Promise<unknown>;

/** A repository for the mixed load. */
export const newWorkspace = (): string =>
  gitRepo({
    '.orrery/recipes/twice.yaml': RECIPE,
    'fetch.py': 'import requests\nrequests.get(url, verify=False)\n',
    'src/retry.ts': 'export function retry(times: number) {\n  return times;\n}\n',
  });

/** Sets up what the steps need. */
export async function prepareSite(call: Caller, workspace: string): Promise<Site> {
  await call('agents_put', { name: 'sh', kind: 'command', command: 'sh' });
  await call('cards_create', { title: 'First', zone: 'Done' });
  await call('audit_scan');
  const findingId = (await call('audit_findings')).items[0].finding_id;
  return { workspace, findingId, kept: new Set(), taskLog: join(tempFolder({ ran: '' }), 'ran') };
}

const edit = ({ workspace }: Site, mark: string): void =>
  writeTree(workspace, { [`src/edited${mark.at(-1)}.ts`]: `export const ${mark} = 1;\n` });

/** A cron expression for one second of the year, shortly from now. */
function soon(): string {
  const [, month, day, hour, minute, second] = new Date(Date.now() + 2000).toISOString().split(/\D/).map(Number);
  return [second, minute, hour, day, month, '*'].join(' ');
}

/** Steps, each with how often it comes. */
export type Mix = [weight: number, step: Step][];

/** The steps that add nothing to the text index, which is in memory. */
export const UNINDEXED: Mix = [
  [
    6,
    async (send) => {
      const claim = await send('cards_claim', { leaseMs: 3_600_000 });
      if (claim?.card) await send('cards_move', { cardId: claim.card.key, zone: 'Done' });
    },
  ],
  [2, (send, mark, { findingId }) => send('audit_triage', { findingId, status: 'accepted', reason: mark })],
  [1, (send, mark, site) => (edit(site, mark), send('audit_scan', {}))],
  [2, (send, mark, site) => (edit(site, mark), send('timetravel_checkpoint', { label: mark }))],
  [
    2,
    async (send, mark, { taskLog }) => {
      const { session_id: sessionId } = await send('sessions_create', { agent: 'sh', title: mark });
      await send('sessions_prompt', { sessionId, prompt: `echo ${mark} >> '${taskLog}'` });
    },
  ],
  [
    0.5,
    async (send, mark, { kept }) => {
      if (mark.endsWith('0') && kept.size < MOST_KEPT) kept.add(mark);
      const branch = await send('branches_create', { name: mark, waitForReady: true });
      if (branch?.status === 'ready' && !kept.has(mark)) await send('branches_delete', { branchId: mark });
    },
  ],
  [3, (send) => send('retrieval_search', { query: 'retry' })],
  [3, (send) => send('vault_search', { query: 'retry jitter' })],
  [2, (send) => send('cards_list', { ready: true })],
  [1, (send) => send('context_brief', { query: 'retry' })],
  [1, (send) => send('events_wait', { timeoutMs: 100 })],
];

/** Every plugin's share of the load. */
export const STEPS: Mix = [
  [8, (send, mark) => send('cards_create', { title: mark })],
  [6, (send, mark) => send('vault_put', { title: mark, body: `Retry ${mark} three times, with jitter.` })],
  [4, (send, mark) => send('ledger_add', { title: mark, statement: `The server shall keep ${mark}.` })],
  [2, (send, mark) => send('recipes_run', { name: 'twice', params: { mark } })],
  [1, (send, mark) => send('schedules_put', { name: mark, cron: soon(), recipe: 'twice', params: { mark } })],
  ...UNINDEXED,
];
