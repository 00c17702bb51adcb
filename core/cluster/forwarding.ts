import { createHmac, randomUUID, timingSafeEqual } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type Router from '@koa/router';
import type { Dispatcher } from 'undici';
import type { Tool } from '../calls/catalogue.ts';
import { type CallContext, filesAreDown, type Place } from '../calls/context.ts';
import type { ErrorBody } from '../calls/failures.ts';
import { type CallOptions, callTool } from '../calls/pipeline.ts';
import type { State } from '../http/app.ts';
import { answerWithProgress } from '../http/progress.ts';
import { readBody } from '../http/requests.ts';
import type { Principal, Progress } from '../plugin/call.ts';
import { messageOf, OrreryError } from '../plugin/errors.ts';
import { limits } from '../plugin/limits.ts';
import type { Server } from '../server.ts';
import type { Cluster } from './cluster.ts';

/** Where one server passes a call to another. */
export const FORWARD_PATH = '/internal/call';
const VALID_MS = 60_000;
const RETRY_MS = 200;
/** Room for the envelope around the largest request. */
const ENVELOPE_BYTES = 2 ** 16;

/** The core's tools that are about the server which gets the call, whatever project the request names. */
const STAY_HERE = ['projects', 'settings', 'plugins'];

interface Envelope {
  from: string;
  to: string;
  until: number;
  tenantId: string;
  caller: Principal;
  sessionId?: string;
  place: Place;
  name: string;
  input: unknown;
  idempotencyKey?: string;
}

const signatureOf = (server: Server, body: string): Buffer =>
  createHmac('sha256', server.tenants.signingSecret).update(`forward ${body}`).digest();

/** Whether a call that was passed on succeeded, and its result or error. */
type Reply = [ok: boolean, body: object];

/** Reads a reply, and hands the progress that precedes it to `call`. Nothing if it breaks off. */
async function replyIn(response: Dispatcher.ResponseData, call: CallContext): Promise<Reply | undefined> {
  const { statusCode, headers, body } = response;
  if (headers['content-type'] !== 'text/event-stream') return [statusCode === 200, (await body.json()) as object];
  let reply: Reply | undefined;
  const parser = (await import('eventsource-parser')).createParser({
    onEvent({ event, data }) {
      if (event === 'progress') call.progress(JSON.parse(data) as Progress);
      else reply = [event === 'result', JSON.parse(data) as object];
    },
  });
  const decoder = new TextDecoder();
  for await (const chunk of body) parser.feed(decoder.decode(chunk as Buffer, { stream: true }));
  return reply;
}

/** The error for a server that is alive and is not at its address. */
function unreachable(url: string, { project }: Place, cause: string): OrreryError {
  return new OrreryError(
    'unavailable',
    `The server that has the files of ${project.name} is running, but ${url} does not lead to it (${cause}). Check its advertiseUrl, the network and the clocks.`,
  );
}

/** The result from the server at `url`, or why there is none. */
async function send(call: CallContext, cluster: Cluster, url: string, envelope: Envelope): Promise<object | string> {
  const { server } = call.tenant;
  const body = JSON.stringify(envelope);
  const headers = {
    'X-Orrery-Signature': signatureOf(server, body).toString('hex'),
    Accept: call.onProgress ? 'text/event-stream' : 'application/json',
  };
  const silent = new AbortController();
  // A paused server keeps its connections open, so only its heartbeat tells.
  const watch = setInterval(() => cluster.peer(envelope.to)?.alive || silent.abort(), RETRY_MS);
  const { request } = await import('undici');
  let reply: Reply | undefined;
  let cause = 'the reply broke off';
  try {
    const options = {
      method: 'POST' as const,
      headers,
      body,
      headersTimeout: 0,
      bodyTimeout: 0,
      signal: AbortSignal.any([call.signal, silent.signal]),
    };
    const response = await request(new URL(FORWARD_PATH, url), options);
    reply = await replyIn(response, call);
  } catch (error) {
    call.signal.throwIfAborted();
    cause = (error as NodeJS.ErrnoException).code ?? messageOf(error);
  } finally {
    clearInterval(watch);
  }
  if (!reply || reply[0]) return reply?.[1] ?? cause;
  const { code, error, data } = reply[1] as ErrorBody;
  if (data?.stopping) return 'it is stopping';
  // That is no fault of the caller's credential, and must not read as one.
  if (data?.misdirected || !code) throw unreachable(url, envelope.place, 'what answers there refused the call');
  throw new OrreryError(code, error, data);
}

/**
 * Passes a call to the server that has its project's files, waiting out a restart of that one. Gives nothing when the
 * call should run here: then it has lost its workspace if that server is down.
 */
export async function forward(
  call: CallContext,
  tool: Tool,
  input: unknown,
  options: CallOptions,
  cluster: Cluster,
): Promise<object | undefined> {
  const { tenant, place, caller, sessionId } = call;
  const { name, domain, readOnly, long } = tool.manifest;
  if (tool.plugin === 'core' && STAY_HERE.includes(domain)) return undefined;
  // A short nested call uses only the database, and may be part of a transaction.
  if (options.forwarded || (options.nested && !long) || !(tool.local || place.workspace)) return undefined;
  const to = await tenant.places.holderOf(place);
  if (!to) return undefined;

  const endWait = long && !call.parent ? tenant.waits.add(caller, (reason) => call.abort(reason), false) : undefined;
  const ended = options.cancellation?.(() =>
    call.abort(new OrreryError('unavailable', `${name} was cancelled by its caller.`)),
  );
  // With a key it is safe to send again, and to run here in the end.
  const idempotencyKey = readOnly ? undefined : (options.idempotencyKey ??= randomUUID());
  // The owner of this machine is not the owner of that one.
  const envelope = {
    from: cluster.id,
    to,
    tenantId: tenant.id,
    caller: { ...caller, owner: false },
    sessionId,
    place,
    name,
    input,
    idempotencyKey,
  };
  try {
    let failingSince: number | undefined;
    for (let peer = cluster.peer(to); peer?.alive; peer = cluster.peer(to)) {
      if (peer.url) {
        const result = await send(call, cluster, peer.url, { ...envelope, until: Date.now() + VALID_MS });
        if (typeof result === 'object') return result;
        // By then one that crashed is either back or counts as dead.
        if (Date.now() - (failingSince ??= Date.now()) > 1.5 * tenant.server.settings.serverTimeoutMs)
          throw unreachable(peer.url, place, result);
      } else failingSince = undefined;
      await sleep(RETRY_MS, undefined, { signal: call.signal });
      await cluster.look();
    }
  } finally {
    endWait?.();
    ended?.();
  }
  if (tool.local && !readOnly) throw filesAreDown(place);
  call.place = { project: place.project, workspace: undefined, stranded: true };
  return undefined;
}

/** Takes the calls that other servers pass on. Their signature shows that they share this database. */
export function forwardingRoutes(router: Router<State>, server: Server): void {
  router.post(FORWARD_PATH, async (context) => {
    const refusal = new OrreryError(
      'unauthenticated',
      'Only a server on the same database may pass calls on. Check advertiseUrl and the clocks.',
      { misdirected: true },
    );
    const signature = Buffer.from(context.get('x-orrery-signature'), 'hex');
    if (!server.cluster || signature.length !== 32) throw refusal;
    const body = await readBody(context.req, limits.requestBytes + ENVELOPE_BYTES);
    if (!timingSafeEqual(signature, signatureOf(server, body))) throw refusal;
    const { from, to, until, tenantId, caller, sessionId, place, name, input, idempotencyKey } = JSON.parse(
      body,
    ) as Envelope;
    const tenant = to === server.cluster.id && until > Date.now() ? await server.tenants.get(tenantId) : undefined;
    if (!tenant) throw refusal;
    context.state.hold(tenant);
    await tenant.identity.sync();
    const origin = { tenant, caller: await tenant.identity.refresh(caller), sessionId };
    context.respond = false;
    await answerWithProgress(server, context.req, context.res, (options) =>
      callTool(origin, name, input, { ...options, forwarded: { from, place }, idempotencyKey }),
    );
  });
}
