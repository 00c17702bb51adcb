import 'reflect-metadata';
import { randomBytes } from 'node:crypto';
import type { RequestListener } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { setFlagsFromString } from 'node:v8';
import { Authenticator } from './auth/authenticate.ts';
import { Secrets } from './auth/secrets.ts';
import { Tenants } from './auth/tenants.ts';
import { Catalogue } from './calls/catalogue.ts';
import { runningCall } from './calls/context.ts';
import { serverStopping } from './calls/failures.ts';
import { homeFiles, homeFolder } from './endpoint/home.ts';
import { BUILD } from './endpoint/package.ts';
import { removeDescriptor, writeDescriptor } from './endpoint/writer.ts';
import { createApp } from './http/app.ts';
import { Gate } from './http/gate.ts';
import { answerStarting } from './http/health.ts';
import { listen } from './http/listeners.ts';
import { McpEndpoint } from './http/mcp.ts';
import { pluginFolders } from './loader/folders.ts';
import { Loader } from './loader/loader.ts';
import { watchHome } from './loader/watcher.ts';
import { ServerLog } from './log.ts';
import { messageOf } from './plugin/errors.ts';
import { limits } from './plugin/limits.ts';
import type { Server } from './server.ts';
import { lockHome, prepareHome } from './store/home-lock.ts';
import { readSettings, type ServerSettings } from './store/settings.ts';
import CoreTools from './tools/index.ts';

const DRAIN_MS = 10_000;

export interface ServeOptions {
  home?: string;
  host?: string;
  port?: number;
  /** Logs only to the home's log file. */
  detached?: boolean;
}

/** Makes `settings` the server's. Where it listens and how it tells tenants apart stay as they were at boot. */
function adopt(server: Server, settings: ServerSettings): void {
  const { host, port, tls, behindProxy, multiTenancy } = server.settings;
  server.settings = { ...settings, host, port, tls, behindProxy, multiTenancy };
  server.log.level = settings.logLevel;
  Object.assign(limits, settings.limits);
}

/** Makes what all tenants share. `changed` is called whenever plugins have been swapped. */
async function compose(home: string, options: ServeOptions, changed: () => void): Promise<Server> {
  const files = homeFiles(home);
  const read = readSettings(files.settings);
  const settings = { ...read, host: options.host ?? read.host, port: options.port ?? read.port };
  const hosted = settings.multiTenancy.mode === 'required_from_auth';
  const secrets = new Secrets();
  const log = new ServerLog(files.log, secrets, !options.detached);
  const databaseUrl = process.env.ORRERY_DATABASE_URL || undefined;
  if (databaseUrl) [databaseUrl, URL.parse(databaseUrl)?.password ?? ''].forEach((secret) => secrets.add(secret));

  const server = {
    home,
    url: '',
    settings,
    hosted,
    log,
    secrets,
    catalogue: new Catalogue([], new Map(), hosted),
    tally: new Map(),
    rightsVersion: 0,
    stopping: false,
  } as Server;
  adopt(server, settings);
  return Object.assign(server, {
    cluster: databaseUrl ? await (await import('./cluster/cluster.ts')).Cluster.open(server, databaseUrl) : undefined,
    tenants: new Tenants(server, databaseUrl),
    loader: new Loader(server, CoreTools, changed),
  });
}

/** Ends the waits and streams at once, and gives other calls some time to finish. */
async function drain(server: Server): Promise<void> {
  const reason = serverStopping();
  for (const deadline = Date.now() + DRAIN_MS; Date.now() < deadline;) {
    // Behind a load balancer no bridge need be there to call again, but a wait that timed out is always repeated.
    if (server.cluster?.alone === false) server.cluster.hurry();
    await sleep(10);
    for (const tenant of server.tenants.all()) tenant.waits.endAll(reason, false);
    if (server.tenants.all().every((tenant) => tenant.requests === 0)) return;
  }
}

/** Starts the server, and resolves once it can serve. It runs until SIGINT, SIGTERM or SIGHUP. */
export async function serve(options: ServeOptions = {}): Promise<void> {
  // Nearly all that a boot allocates lives on, which V8 would answer with 32 MiB for young objects, kept while idle.
  setFlagsFromString('--semi-space-growth-factor=1');
  const home = prepareHome(options.home ?? homeFolder());
  const unlock = lockHome(home);
  const token = randomBytes(32).toString('hex');
  const startedAt = new Date(performance.timeOrigin).toISOString();
  let ready = false;
  let announced = '';

  function announce(): void {
    if (!ready || server.stopping) return;
    const { version } = server.catalogue;
    if (version !== announced)
      writeDescriptor(home, { url: server.url, token, pid: process.pid, version, build: BUILD, startedAt });
    announced = version;
    mcp.listChanged();
    for (const tenant of server.tenants.all()) tenant.resume();
  }

  const server = await compose(home, options, announce);
  const { log, loader, tenants, cluster } = server;
  server.secrets.add(token);
  const stray = (error: unknown): void =>
    log.fault('A stray error was caught; the server goes on', error, runningCall()?.plugin);
  // A write past `ulimit -f` then fails as on a full disk. With no listener, the exit hooks of packages end the process.
  process.on('SIGXFSZ', () => {});
  process.on('uncaughtException', stray).on('unhandledRejection', stray);

  const mcp = new McpEndpoint(server);
  /** The requests that arrived before it could serve. */
  const early: Parameters<RequestListener>[] = [];
  const listeners = await listen(server.settings, home, (request, response) =>
    ready ? app(request, response) : void (answerStarting(request, response) || early.push([request, response])),
  );
  const app = createApp(server, new Gate(server, new Authenticator(server, token)), mcp, listeners.isOwnPort);
  server.url = listeners.url;
  try {
    await tenants.boot();
    const reachable =
      listeners.publicUrl && !/\/\/(0\.0\.0\.0|\[::\])/.test(listeners.publicUrl) ? listeners.publicUrl : listeners.url;
    await cluster?.join(server.settings.advertiseUrl ?? reachable);
    await loader.load(pluginFolders(server));
    loader.checkRelease();
    loader.checkSettings(server.settings);
  } catch (error) {
    listeners.close();
    await cluster?.leave();
    await tenants.closeAll();
    unlock();
    throw new Error(server.secrets.mask(messageOf(error)));
  }

  const unwatch = watchHome(server, () => {
    try {
      const settings = readSettings(homeFiles(home).settings);
      loader.checkSettings(settings);
      adopt(server, settings);
      loader.reconfigure();
      mcp.listChanged();
    } catch (error) {
      log.of().error(`The old settings stay. ${messageOf(error)}`);
    }
  });

  async function stop(): Promise<void> {
    server.stopping = true;
    listeners.close();
    await Promise.all([drain(server), unwatch()]);
    await cluster?.leave();
    await tenants.closeAll();
    removeDescriptor(home);
    log.of().info('Orrery has stopped');
    unlock();
  }
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP'])
    process.on(signal, () => void (server.stopping || stop().finally(() => process.exit(0))));

  setFlagsFromString('--semi-space-growth-factor=2');
  ready = true;
  announce();
  for (const exchange of early.splice(0)) app(...exchange);
  log.of().info(`Orrery is ready at ${listeners.publicUrl ?? listeners.url}`, { pid: process.pid, home });
}
