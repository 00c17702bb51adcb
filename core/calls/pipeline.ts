import type { Tenant } from '../auth/tenant.ts';
import { forward } from '../cluster/forwarding.ts';
import { ambientCall, type Principal, type Progress } from '../plugin/call.ts';
import { invalid, OrreryError } from '../plugin/errors.ts';
import type { CoreTables } from '../store/schema.ts';
import { argumentSummary, type AuditRow } from './audit.ts';
import type { Tool } from './catalogue.ts';
import { CallContext, NOWHERE, type Place } from './context.ts';
import { type Execution, handle, longWrite, write } from './execution.ts';
import { type Failure, failureOf } from './failures.ts';
import { claimOf } from './idempotency.ts';
import { parseInput } from './input.ts';
import { checkTree } from './tree-limits.ts';

/** An authenticated request: who it is from, and what its headers say that it is about. */
export interface Origin {
  tenant: Tenant;
  caller: Principal;
  sessionId?: string;
  subject?: CoreTables['subjects'];
  workspace?: string;
  project?: string;
  /** The surface version that it expects. */
  surface?: string;
}

export interface CallOptions {
  idempotencyKey?: string;
  /** The facade's `project`. */
  project?: string;
  onProgress?: (update: Progress) => void;
  /** For a `long` call: is handed the way to cancel it, and may return what to do when it has ended. */
  cancellation?: (cancel: () => void) => (() => void) | void;
  /** For a call that a plugin makes. */
  nested?: { parent: CallContext | undefined; place: Place };
  /** For a call that another server passed on: which server, and what it is about. */
  forwarded?: { from: string; place: Place };
  /** The facade tool that it came through. */
  via?: string;
}

/** Checks that depend on how a tool was reached. */
function checkWay({ manifest }: Tool, { tenant }: Origin, { via, nested }: CallOptions): void {
  const { settings } = tenant.server;
  const { name, readOnly, long } = manifest;
  if (via && settings.confirmTools.includes(name)) {
    throw new OrreryError(
      'forbidden',
      `${name} is in confirmTools. Call it directly, so that your client can ask first.`,
    );
  }
  if (via === 'read_tool' && !readOnly)
    throw new OrreryError('forbidden', `${name} is not a read tool. Call it with execute_tool.`);
  if (nested?.parent?.reading && !readOnly)
    throw new OrreryError('forbidden', `${nested.parent.label} only reads, so it cannot call ${name}.`);
  if (nested && long && tenant.db.ambient) {
    throw new OrreryError(
      'internal',
      `${nested.parent?.label} called the long tool ${name} inside a transaction. Call it from a long tool or a job.`,
    );
  }
  if (tenant.audit.full)
    throw new OrreryError('unavailable', 'The audit log cannot be written. Check the database and its disk.');
}

function placeOf(origin: Origin, { plugin, manifest }: Tool, chosen: string | undefined): Place | Promise<Place> {
  const { places } = origin.tenant;
  if (chosen || plugin !== 'core' || manifest.domain === 'events') return places.resolve(origin, chosen);
  return places.resolveLoosely(origin, manifest.name === 'projects_list');
}

async function runLong(execution: Execution, options: CallOptions): Promise<object> {
  const { call, tool, claim } = execution;
  const { waits, idempotency, server } = call.tenant;
  // Behind a load balancer no bridge need be there to repeat a read that a stop cut off.
  const passive = tool.manifest.readOnly && (server.cluster?.alone ?? true);
  const endWait = call.parent ? undefined : waits.add(call.caller, (reason) => call.abort(reason), passive);
  const ended = options.cancellation?.(() =>
    call.abort(new OrreryError('unavailable', `${call.label} was cancelled by its caller.`)),
  );
  try {
    if (tool.manifest.readOnly) return await handle(execution);
    return await (claim ? idempotency.inTurn(claim, () => longWrite(execution)) : longWrite(execution));
  } finally {
    endWait?.();
    ended?.();
  }
}

/** The one way to a tool: find it, check access, validate, run, audit. Throws only a {@link Failure}. */
export async function callTool(
  origin: Origin,
  name: string,
  given: unknown,
  options: CallOptions = {},
): Promise<object> {
  const { tenant, caller } = origin;
  const { server } = tenant;
  const [at, started] = [Date.now(), performance.now()];
  const call = new CallContext(
    tenant,
    caller,
    options.nested?.place ?? options.forwarded?.place ?? NOWHERE,
    name,
    options.nested?.parent,
  );
  call.sessionId = origin.sessionId ?? call.sessionId;
  call.onProgress = options.onProgress;
  call.from = options.forwarded?.from;
  let tool = server.catalogue.get(name);
  let input = given;
  let unwrapped = false;
  let release: (() => void) | undefined;
  const row = (outcome: string): AuditRow => ({
    at,
    tool: tool
      ? name
      : server.secrets
          .mask(name.slice(0, 200))
          .replace(/[^\w[\]]/g, '?')
          .slice(0, 64),
    outcome,
    duration_ms: Math.round((performance.now() - started) * 100) / 100,
    user_id: caller.userId,
    key_id: caller.keyId,
    actor: caller.actor,
    session_id: call.sessionId,
    project_id: call.place === NOWHERE ? null : call.place.project.id,
    parent: call.parent?.label,
    arguments: tool && argumentSummary(tool.inputNode, input),
  });

  try {
    server.catalogue.expect(origin.surface);
    tool = server.catalogue.require(name, caller);
    checkWay(tool, origin, options);
    const instance = tenant.instances.get(tool.plugin);
    if (!instance)
      throw new OrreryError(
        'unavailable',
        `The plugin ${tool.plugin} did not start for this tenant. orrery logs has the cause.`,
      );
    release = instance.hold();
    const parsed = (input = parseInput(name, tool.input, tool.inputNode, given));

    if (name === 'execute_tool' || name === 'read_tool') {
      const {
        tool: target,
        arguments: inner,
        project,
        idempotencyKey = options.idempotencyKey,
      } = parsed as Record<string, string>;
      if (options.via) throw invalid(`${name} cannot be nested. Name the tool itself.`);
      // The target's own row stands for this call.
      unwrapped = true;
      const chosen = { project: project ?? options.project, idempotencyKey, via: name };
      return await callTool(origin, target ?? '', inner, Object.assign({}, options, chosen));
    }

    if (!options.nested && !options.forwarded) {
      const place = placeOf(origin, tool, options.project);
      call.place = place instanceof Promise ? await place : place;
    }
    // That server's audit row stands for a call that is passed on.
    const passedOn = server.cluster?.shared && (await forward(call, tool, given, options, server.cluster));
    if (passedOn) return passedOn;
    const { readOnly, long, access } = tool.manifest;
    const allowed = tool.plugin === 'core' ? undefined : checkTree(call, access);
    if (allowed) await allowed;
    call.readOnly = readOnly;
    const claim = options.idempotencyKey && !readOnly ? claimOf(call, tool, parsed, options.idempotencyKey) : undefined;
    const checked: Execution = { call, tool, instance, input: parsed, claim, row, audited: false };
    const outcome = long
      ? runLong(checked, options)
      : readOnly
        ? handle(checked)
        : ambientCall.run(call, write, checked);
    const result = outcome instanceof Promise ? await outcome : outcome;
    if (!checked.audited) tenant.audit.later(row('ok'));
    return result;
  } catch (thrown) {
    if (unwrapped) throw thrown;
    const { code, message, data: details } = failureOf(thrown, call);
    // Tells the bridge and the client to send the call again, to the next server.
    const all = server.stopping && code === 'unavailable' ? { ...details, stopping: true } : details;
    const data =
      all &&
      (JSON.parse(
        JSON.stringify(all, (_, value: unknown) => (typeof value === 'string' ? server.secrets.mask(value) : value)),
      ) as typeof all);
    const refused = row(code);
    tenant.audit.later(refused);
    const failure: Failure = Object.assign(new OrreryError(code, server.secrets.mask(message), data), {
      tool: refused.tool,
    });
    throw failure;
  } finally {
    call.finish();
    release?.();
  }
}
