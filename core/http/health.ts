import type { IncomingMessage, ServerResponse } from 'node:http';
import type Router from '@koa/router';
import type { Registry } from 'prom-client';
import { beforeDeadline } from '../calls/deadline.ts';
import { OrreryError } from '../plugin/errors.ts';
import type { Server } from '../server.ts';
import type { State } from './app.ts';
import { sendJson } from './requests.ts';

/** A database that has gone silent refuses nothing, so only a deadline tells. */
const READY_MS = 2000;

async function registryOf(server: Server): Promise<Registry> {
  const { Registry, Counter, Gauge, collectDefaultMetrics } = await import('prom-client');
  const registry = new Registry();
  collectDefaultMetrics({ register: registry });
  const counters = [
    ['orrery_calls_total', 'Calls and refusals', 'count'],
    ['orrery_call_seconds_total', 'The time that they took', 'seconds'],
  ] as const;
  for (const [name, help, field] of counters) {
    new Counter({
      name,
      help,
      labelNames: ['tool', 'outcome'],
      registers: [registry],
      collect() {
        this.reset();
        for (const [tool, outcomes] of server.tally)
          for (const [outcome, sums] of outcomes) this.inc({ tool, outcome }, sums[field]);
      },
    });
  }
  const gauges: [string, string, () => number][] = [
    ['orrery_open_tenants', 'Tenants that are open', () => server.tenants.all().length],
    [
      'orrery_open_waits',
      'Waits, streams and long calls',
      () => server.tenants.all().reduce((sum, { waits }) => sum + waits.size, 0),
    ],
    [
      'orrery_running_jobs',
      'Jobs that are running',
      () => server.tenants.all().reduce((sum, { jobs }) => sum + jobs.size, 0),
    ],
    [
      'orrery_broken_plugins',
      'Plugins whose last load failed',
      () => server.loader.states().filter(({ error }) => error).length,
    ],
  ];
  for (const [name, help, read] of gauges) {
    new Gauge({
      name,
      help,
      registers: [registry],
      collect() {
        this.set(read());
      },
    });
  }
  return registry;
}

/** Answers a health check while the server starts, which a migration can make long. Says false for any other request. */
export function answerStarting({ url }: IncomingMessage, response: ServerResponse): boolean {
  const path = url?.split('?')[0];
  if (path === '/health') sendJson(response, 200, '{"status":"ok"}');
  if (path === '/health/ready') sendJson(response, 503, '{"status":"unavailable"}');
  return response.headersSent;
}

/** `/health` says that the process lives, `/health/ready` that it can serve, and `/metrics` how it is doing. */
export function healthRoutes(router: Router<State>, server: Server): void {
  router.get('/health', (context) => void (context.body = { status: 'ok' }));

  router.get('/health/ready', async (context) => {
    const read = server.tenants.first.db.raw('select 1 from tenants limit 1');
    const ready = (await beforeDeadline(read, READY_MS, Error).catch(() => false)) && !server.stopping;
    context.status = ready ? 200 : 503;
    context.body = { status: ready ? 'ok' : 'unavailable' };
  });

  let registry: Promise<Registry> | undefined;
  router.get('/metrics', async (context) => {
    const { caller, tenant } = await context.state.admit();
    // The figures are of all tenants, so only the first tenant's admins may have them.
    if (caller.access !== 'admin' || tenant !== server.tenants.first) {
      throw new OrreryError(
        'forbidden',
        "Metrics need an admin's key, of the first tenant where there are several. Ask for one.",
      );
    }
    const metrics = await (registry ??= registryOf(server));
    context.type = metrics.contentType;
    context.body = await metrics.metrics();
  });
}
