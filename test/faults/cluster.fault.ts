import { setTimeout as sleep } from 'node:timers/promises';
import { freePort, startNginx } from '../harness/cluster.ts';
import { eventually, type TestServer } from '../harness/index.ts';
import { startLoad } from './load.ts';
import { reckon } from './reckoning.ts';
import { caller, stage } from './stage.ts';
import { newWorkspace, prepareSite } from './steps.ts';
import { expectNone, type Trial } from './trial.ts';

const SERVER_TIMEOUT_MS = 3000;

export const needsPostgres = true;

/**
 * Three servers behind nginx, under a mixed load. In each round one is killed, the next is paused for long enough to
 * count as dead, and PostgreSQL crashes: no card is claimed twice, no task or schedule runs twice, nothing is lost.
 */
export default async function cluster(trial: Trial): Promise<void> {
  const { postgres, random } = trial;
  if (!postgres) throw new Error('Several servers need PostgreSQL.');
  const env = { ORRERY_DATABASE_URL: await postgres.database() };
  const ports = await Promise.all([freePort(), freePort(), freePort()]);
  const servers = await Promise.all(
    ports.map((port) =>
      stage(trial, { env, settings: { port, behindProxy: true, serverTimeoutMs: SERVER_TIMEOUT_MS } }),
    ),
  );
  const nth = (index: number): TestServer => servers[index % servers.length] as TestServer;
  const nginx = await startNginx(ports);
  trial.defer(nginx.stop);

  const workspace = newWorkspace();
  const owner = caller(nth(0).descriptor, { workspace });
  const site = await prepareSite(owner, workspace);
  const { project_id: project } = await owner('projects_add', { path: workspace });
  const { key: token } = await owner('keys_create', { name: 'team' });
  const call = caller(() => ({ url: nginx.url, token }), { project });
  const load = startLoad(call, site, trial.seed, { callers: 6 });
  trial.defer(load.stop);
  const someWork = (): Promise<unknown> => {
    const goal = load.journal.answers.length + 6 + random() * trial.size(10, 60);
    return eventually(() => load.journal.answers.length >= goal, 90_000);
  };

  const rounds = trial.size(1, 6);
  for (let round = 0; round < rounds; round++) {
    await someWork();
    await nth(round).restart('SIGKILL');
    await someWork();
    const { pid } = nth(round + 1).descriptor();
    process.kill(pid, 'SIGSTOP');
    await sleep(SERVER_TIMEOUT_MS * trial.size(1.1, 1.5 + 3 * random()));
    process.kill(pid, 'SIGCONT');
    await someWork();
    await postgres.crash();
    await postgres.start();
  }
  await someWork();
  trial.figure('rounds of a kill, a pause and a crash of PostgreSQL', rounds);
  expectNone(await reckon(call, site, await load.stop(), trial, true));
}
