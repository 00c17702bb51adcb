import { Button, call, can, counted, href, type Item, type OverviewItem } from 'orrery/panel';

const SHOWN = 8;
const STUCK = {
  waiting: { tone: 'warn', words: 'waits for approval', go: 'Approve' },
  failed: { tone: 'bad', words: 'failed', go: 'Try again' },
} as const;

/** What was moved into the zone, and whether the person may set agents to work on it. */
async function movedBy({ entity_type: type, entity_id: id }: Item<'triggers_list'>) {
  if (type === 'branch') {
    const branch = can('branches_get') ? await call('branches_get', { branchId: id }) : undefined;
    return { name: branch?.name ?? 'a branch', href: href(['branches', id]), steers: branch?.my_level !== 'view' };
  }
  // A firing outlasts a purged card, and must still be there to dismiss.
  const card = can('cards_get') ? await call('cards_get', { cardId: id }).catch(() => undefined) : undefined;
  return { name: card?.key ?? 'a card', href: href(['board', id], { board: card?.board_id }), steers: true };
}

async function linesOf(status: keyof typeof STUCK): Promise<OverviewItem[]> {
  const { tone, words, go } = STUCK[status];
  const { items, total } = await call('triggers_list', { status, limit: SHOWN });
  const lines = items.map(async (firing): Promise<OverviewItem> => {
    const [{ trigger_id: triggerId, zone }, moved] = [firing, await movedBy(firing)];
    const decide = (approve: boolean) => (): unknown => call('triggers_confirm', { triggerId, approve });
    return {
      key: triggerId,
      icon: 'zap',
      tone,
      title: `The trigger of ${zone} for ${moved.name} ${words}`,
      detail: firing.reason ?? undefined,
      href: moved.href,
      at: firing.created_at,
      actions: moved.steers && can('triggers_confirm') && (
        <>
          <Button onClick={decide(false)}>Dismiss</Button>
          <Button confirm={`The trigger of ${zone} runs for ${moved.name}, with your rights.`} onClick={decide(true)}>
            {go}
          </Button>
        </>
      ),
    };
  });
  const title = counted(total - SHOWN, `more ${status} trigger`);
  const rest: OverviewItem = { key: `${status} triggers`, icon: 'zap', title, href: href(['tools', 'triggers_list']) };
  return [...(await Promise.all(lines)), ...(total > SHOWN ? [rest] : [])];
}

/** The zones' triggers that started nothing, and will not until a person decides. */
export async function stuckTriggers(): Promise<OverviewItem[]> {
  return (await Promise.all([linesOf('waiting'), linesOf('failed')])).flat();
}
