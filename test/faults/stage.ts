import { existsSync, symlinkSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import {
  type ConnectOptions,
  headersOf,
  type Loose,
  type ServerOptions,
  startServer,
  tempFolder,
  testClient,
  type TestServer,
  ToolError,
} from '../harness/index.ts';
import type { Trial } from './trial.ts';

const PROGRAMS = 'git sh cat env false ls mkdir rm sleep touch true'.split(' ');
const PATIENCE_MS = 90_000;

/** Calls a tool. Throws a `ToolError` for its error, and anything else when no answer came. */
export type Caller = (tool: string, input?: unknown, as?: ConnectOptions) => Promise<Loose>;

/** An environment with none of this machine's variables, settings or coding agents. */
export function sealedEnvironment(): NodeJS.ProcessEnv {
  const bin = tempFolder();
  symlinkSync(process.execPath, join(bin, 'node'));
  for (const name of PROGRAMS) {
    const found = (process.env.PATH ?? '').split(delimiter).find((folder) => existsSync(join(folder, name)));
    symlinkSync(join(found ?? '/bin', name), join(bin, name));
  }
  const unset = Object.fromEntries(
    Object.keys(process.env)
      .filter((name) => name !== 'ORRERY_HOME')
      .map((name) => [name, undefined]),
  );
  return { ...unset, PATH: bin, HOME: tempFolder(), TMPDIR: tempFolder(), GIT_CONFIG_NOSYSTEM: '1' };
}

/** Calls over REST, wherever `endpoint` says that the server is now. */
export function caller(endpoint: () => { url: string; token: string }, always: ConnectOptions = {}): Caller {
  return async (tool, input = {}, as = {}) => {
    const { url, token } = endpoint();
    const reply = await fetch(new URL(`/api/tools/${tool}`, url), {
      method: 'POST',
      headers: headersOf({ token, ...always, ...as }),
      body: typeof input === 'string' ? input : JSON.stringify(input),
      signal: AbortSignal.timeout(PATIENCE_MS),
    });
    const body: Loose = await reply.json();
    if (!reply.ok) throw new ToolError({ tool, ...body });
    return body;
  };
}

/** Calls over REST and through the official MCP clients of both eras in turn. Each call has a new client and connection. */
export function callerOfEveryDoor(endpoint: () => { url: string; token: string }, always: ConnectOptions): Caller {
  const rest = caller(endpoint, always);
  let turn = 0;
  return async (tool, input = {}, given = {}) => {
    const as = { ...given, headers: { ...given.headers, Connection: 'close' } };
    const era = ([undefined, 'legacy', undefined, 'modern'] as const)[turn++ % 4];
    if (!era) return rest(tool, input, as);
    const client = testClient(endpoint, { ...always, ...as, era });
    return client.call(tool, input as object).finally(async () => (await client.mcp()).close());
  };
}

/** A server on the trial's store, in a sealed environment, which ends with the trial. */
export async function stage(trial: Trial, options: ServerOptions = {}): Promise<TestServer> {
  const database = options.env?.ORRERY_DATABASE_URL ?? (await trial.postgres?.database());
  const env = { ...sealedEnvironment(), ...options.env, ORRERY_DATABASE_URL: database };
  const server = await startServer({ ...options, env, sqliteOnly: true });
  trial.defer(() => server.stop());
  return server;
}

/** Every row of a list. */
export async function everyRow(call: Caller, tool: string, input: object = {}): Promise<Loose[]> {
  const rows: Loose[] = [];
  for (let page: Loose = { hasMore: true, nextOffset: 0 }; page.hasMore;) {
    page = await call(tool, { ...input, limit: 200, offset: page.nextOffset });
    rows.push(...page.items);
  }
  return rows;
}
