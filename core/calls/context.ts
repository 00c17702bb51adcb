import type { Tenant } from '../auth/tenant.ts';
import {
  type Access,
  allows,
  ambientCall,
  type Call,
  currentCall,
  type Principal,
  type Progress,
  type Project,
} from '../plugin/call.ts';
import { invalid, OrreryError } from '../plugin/errors.ts';
import { resolveWithin } from './paths.ts';

/** What a call is about. */
export interface Place {
  readonly project: Project;
  readonly workspace: string | undefined;
  /** Nothing was named, so the project is `default`. */
  readonly unnamed?: boolean;
  /** It has no workspace only because the server that has its files is down. */
  readonly stranded?: boolean;
}

/** The error for a call that needs the files of a server that is down. */
export function filesAreDown({ project }: Place): OrreryError {
  return new OrreryError(
    'unavailable',
    `The server that has the files of ${project.name} is down. Start it, or attach a folder on another with projects_update.`,
  );
}

/** The place of a call whose credential has several projects and named none. */
export const NOWHERE: Place = {
  get project(): Project {
    throw invalid('This credential has several projects. Name one with X-Orrery-Project, or project on execute_tool.');
  },
  workspace: undefined,
};

/** A {@link Call}, with what the core keeps about it. */
export class CallContext implements Call {
  sessionId: string | undefined;
  job: Call['job'];
  /** The server that passed it on. */
  from: string | undefined;
  /** The plugin whose code is running. */
  plugin: string | undefined;
  readOnly = false;
  /** Why it may do nothing that needs `run` access in its workspace, if that is so. */
  viewOnly: string | undefined;
  finished = false;
  timedOut = false;
  usedProject = false;
  usedWorkspace = false;
  onProgress: ((update: Progress) => void) | undefined;
  /** Runs in each of the call's own transactions. */
  onWrite: (() => Promise<unknown>) | undefined;
  /** Records the result of a `long` call in its last transaction. */
  conclude: ((result: object) => Promise<void>) | undefined;
  abortReason: unknown;
  /** Made on first use, since an AbortController costs more than a whole small call. */
  private controller: AbortController | undefined;
  private children: Set<CallContext> | undefined;

  constructor(
    readonly tenant: Tenant,
    public caller: Principal,
    public place: Place,
    /** The tool, job or subscriber that is running. */
    readonly label: string,
    readonly parent?: CallContext,
  ) {
    this.sessionId = caller.subjectId ?? (parent?.caller.userId === caller.userId ? parent.sessionId : undefined);
    if (!parent || parent.finished) return;
    this.abortReason = parent.abortReason;
    (parent.children ??= new Set()).add(this);
  }

  get tenantId(): string {
    return this.tenant.id;
  }

  get project(): Project {
    this.usedProject = true;
    return this.place.project;
  }

  get workspace(): string | undefined {
    return this.place.workspace;
  }

  get signal(): AbortSignal {
    this.controller ??= new AbortController();
    if (this.abortReason) this.controller.abort(this.abortReason);
    return this.controller.signal;
  }

  progress(update: Progress): void {
    if (!this.finished) this.onProgress?.(update);
  }

  requireWorkspace(): string {
    this.usedWorkspace = true;
    if (this.place.workspace) return this.place.workspace;
    if (this.place.stranded) throw filesAreDown(this.place);
    const cause = `This tool needs files, and the server has none for this call in the project ${this.place.project.name}`;
    throw invalid(
      `${cause}. Name a folder on the server's machine with X-Orrery-Workspace, or with project on execute_tool.`,
    );
  }

  requireAccess(level: Access, action: string): void {
    if (this.viewOnly && allows(level, 'run')) throw new OrreryError('forbidden', this.viewOnly);
    if (allows(this.caller.access, level)) return;
    throw new OrreryError(
      'forbidden',
      `${action} needs ${level} access, and this caller has ${this.caller.access}. Ask an admin.`,
    );
  }

  resolvePath(path: string, { outside = false } = {}): Promise<string> {
    return resolveWithin(this, path, outside);
  }

  abort(reason: unknown): void {
    this.abortReason ??= reason;
    this.controller?.abort(reason);
    for (const child of this.children ?? []) child.abort(reason);
  }

  /** Aborts it, and refuses whatever it writes from now on. Gives `reason` back, to be thrown. */
  timeOut(reason: OrreryError): OrreryError {
    this.timedOut = true;
    this.abort(reason);
    return reason;
  }

  finish(): void {
    this.finished = true;
    this.parent?.children?.delete(this);
  }

  /** Whether it is part of a read that is still running. */
  get reading(): boolean {
    return !this.finished && (this.readOnly || !!this.parent?.reading);
  }

  checkWritable(): void {
    if (this.reading)
      throw new Error(`${this.label} is part of a read, and cannot write. Declare the tool with access: 'write'.`);
    if (this.late) throw this.abortReason;
  }

  /** Runs `work` as one of this call's transactions. */
  async transact<Result>(work: () => Promise<Result>): Promise<Result> {
    const result = await work();
    this.checkWritable();
    await this.noteWrite();
    return result;
  }

  private get late(): boolean {
    return this.timedOut || !!this.parent?.late;
  }

  private async noteWrite(): Promise<void> {
    if (this.finished) return;
    await this.onWrite?.();
    await this.parent?.noteWrite();
  }
}

/** The call that is running, if any. */
export function runningCall(): CallContext | undefined {
  return ambientCall.getStore() as CallContext | undefined;
}

/** The call that is running. */
export function requireCall(): CallContext {
  return currentCall() as CallContext;
}
