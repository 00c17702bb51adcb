import { ambientCall } from '../plugin/call.ts';
import { OrreryError } from '../plugin/errors.ts';
import { Extensions, type Gathered, type PromptInfo, type PromptText } from '../plugin/services/extensions.ts';
import { CallContext } from './context.ts';
import type { Origin } from './pipeline.ts';
import { checkTree } from './tree-limits.ts';

/** Gathers an extension point as a read of its own, with an audit row. */
async function gather<Value>(origin: Origin, point: string, input: object): Promise<Gathered<Value>> {
  const { tenant, caller } = origin;
  tenant.server.catalogue.expect(origin.surface);
  const call = new CallContext(tenant, caller, await tenant.places.resolve(origin), point);
  call.readOnly = true;
  const at = Date.now();
  await checkTree(call, 'read');
  const gathered = await ambientCall.run(call, () =>
    tenant.container.resolve<Extensions>(Extensions).gather<Value>(point, input),
  );
  call.finish();
  tenant.audit.note(origin, point, 'ok', at);
  return gathered;
}

/** The MCP prompts that plugins provide. The first to use a name has it. */
export async function listPrompts(origin: Origin): Promise<PromptInfo[]> {
  const prompts = (await gather<PromptInfo[]>(origin, 'prompts.list', {})).results.flatMap(({ value }) => value);
  return [...new Map(prompts.toReversed().map((prompt) => [prompt.name, prompt])).values()].reverse();
}

/** One prompt's text. */
export async function getPrompt(
  origin: Origin,
  name: string,
  values: Record<string, string> = {},
): Promise<PromptText> {
  const { results, failures } = await gather<PromptText>(origin, 'prompts.get', { name, arguments: values });
  if (results[0]) return results[0].value;
  throw new OrreryError(
    failures[0]?.code ?? 'not_found',
    failures[0]?.error ?? 'There is no such prompt. prompts/list gives them.',
  );
}
