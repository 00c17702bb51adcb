import type { Tenant } from '../auth/tenant.ts';
import { allows, ambientCall, type Access, type Principal } from '../plugin/call.ts';
import { OrreryError } from '../plugin/errors.ts';
import { isInside } from '../plugin/paths.ts';
import type { TreeLimit } from '../plugin/services/projects.ts';
import { CallContext } from './context.ts';
import { extensionsOf } from './extensions.ts';

/** What plugins keep from a caller among the working trees that they made in its project, or of one of them. */
export async function treeLimits(call: CallContext, workspace?: string): Promise<TreeLimit[]> {
  if (call.caller.access === 'admin') return [];
  const { results, failures } = await ambientCall.run(call, () =>
    extensionsOf(call.tenant).gather<TreeLimit[]>('workspace.limits', { workspace }),
  );
  const [silent] = failures;
  if (!silent) return results.flatMap(({ value }) => value);
  throw new OrreryError('unavailable', `${silent.plugin} could not say who may use which folder: ${silent.error}`);
}

/** Whether a plugin hides a working tree from a caller, who need not be in a call. */
export async function isTreeHidden(
  tenant: Tenant,
  caller: Principal,
  projectId: string,
  workspace: string,
): Promise<boolean> {
  if (!isInside(tenant.root, workspace)) return false;
  const call = new CallContext(tenant, caller, { project: { id: projectId, name: '' }, workspace }, 'workspace.limits');
  const limits = await treeLimits(call, workspace).finally(() => call.finish());
  return limits.some(({ level }) => level === 'none');
}

/**
 * Refuses work that needs `access` in a working tree that a plugin keeps from the caller. Such trees are in the tenant's
 * folder, so a call about any other waits for nothing.
 */
export function checkTree(call: CallContext, access: Access, workspace = call.workspace): Promise<void> | undefined {
  if (!workspace || call.caller.access === 'admin' || !isInside(call.tenant.root, workspace)) return undefined;
  return treeLimits(call, workspace).then((limits) => {
    const limit = limits.find(({ level }) => level === 'none' || allows(access, 'run'));
    if (limit) throw new OrreryError('forbidden', limit.reason);
    call.viewOnly = limits[0]?.reason;
  });
}
