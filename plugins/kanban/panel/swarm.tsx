import {
  Badge,
  Button,
  call,
  counted,
  DialogButton,
  Field,
  Form,
  href,
  type Input,
  listAll,
  type Live,
  Loaded,
  Notice,
  type Output,
  type OverviewItem,
  Time,
  toast,
  type Tone,
  useLive,
  useUser,
  can,
  type VNode,
} from 'orrery/panel';

export type Swarm = Output<'swarm_status'>;

const TONES: Record<Swarm['status'], Tone> = {
  running: 'good',
  waiting: 'warn',
  paused: 'warn',
  stopping: 'plain',
  finished: 'plain',
  stopped: 'plain',
  failed: 'bad',
};
const COUNTS = {
  working: 'in hand',
  parked: 'parked',
  review: 'in review',
  merged: 'merged',
  needs_person: 'left for a person',
  released: 'put back',
};
const MODES = [
  ['edits', 'May edit files, and asks for the rest'],
  ['ask', 'Asks before each action'],
  ['auto', 'May do anything'],
] as const;
const RECENT = 20;

const hasEnded = ({ status }: { status: string }): boolean => ['finished', 'stopped', 'failed'].includes(status);

function tallyOf({ counts, usage }: Swarm): string {
  const cards = Object.entries(COUNTS).flatMap(([state, words]) => {
    const count = counts[state as keyof typeof COUNTS];
    return count ? `${count} ${words}` : [];
  });
  return [...cards, ...(usage.total_tokens ? [counted(usage.total_tokens, 'token')] : [])].join(' · ');
}

/** The newest swarm of a board, or `null` if it has had none. */
export function useSwarm(boardId: string | undefined): Live<Swarm | null> {
  const load = async (): Promise<Swarm | null> => {
    const newest = (await call('swarm_list', { limit: RECENT })).items.find(({ board_id }) => board_id === boardId);
    return newest ? call('swarm_status', { swarmId: newest.swarm_id, limit: 1 }) : null;
  };
  return useLive(!!boardId && can('swarm_list') && boardId, load, { on: ['swarm.*'] });
}

function Controls({ swarm }: { swarm: Swarm }): VNode | null {
  const [swarmId, user] = [swarm.swarm_id, useUser()];
  if (hasEnded(swarm) || (user?.access !== 'admin' && user?.id !== swarm.started_by_id)) return null;
  return (
    <>
      {swarm.status === 'paused' && (
        <Button icon="play" needs="swarm_resume" onClick={() => call('swarm_resume', { swarmId })}>
          Resume
        </Button>
      )}
      <Button
        icon="stop"
        needs="swarm_stop"
        confirm="Its agents stop and their cards go back. Their work stays on their branches."
        onClick={() => call('swarm_stop', { swarmId })}
      >
        Stop the swarm
      </Button>
    </>
  );
}

/** The swarms that are paused, or with `running` those at work, as lines of the Overview. */
export async function swarmLines(running: boolean): Promise<OverviewItem[]> {
  const live = (await call('swarm_list', { limit: RECENT })).items.filter(
    (swarm) => !hasEnded(swarm) && running === (swarm.status !== 'paused'),
  );
  const swarms = await Promise.all(live.map(({ swarm_id: swarmId }) => call('swarm_status', { swarmId, limit: 1 })));
  return swarms.map((swarm) => ({
    key: swarm.swarm_id,
    icon: running ? 'agent' : 'pause',
    tone: TONES[swarm.status],
    title: `A swarm of ${swarm.agent} is ${swarm.status}`,
    detail: swarm.reason ?? tallyOf(swarm),
    href: href(['board'], { board: swarm.board_id }),
    at: swarm.started_at,
    actions: <Controls swarm={swarm} />,
  }));
}

/** How the board's newest swarm stands. */
export function SwarmBar({ swarm }: { swarm: Swarm }): VNode {
  return (
    <div class="row board-swarm" role="status">
      <Badge tone={TONES[swarm.status]} icon="agent">
        Swarm {swarm.status}
      </Badge>
      <span class="muted">
        {swarm.agent} into <code>{swarm.into}</code>
      </span>
      <span class="grow">{[swarm.reason, tallyOf(swarm)].filter(Boolean).join(' · ')}</span>
      <Time at={swarm.ended_at ?? swarm.started_at} />
      <Controls swarm={swarm} />
    </div>
  );
}

function StartForm({ boardId, close }: { boardId: string; close: () => void }): VNode {
  const agents = useLive('agents', async () =>
    (await listAll('agents_list')).filter(({ installed }) => installed).map(({ name }) => name),
  );
  const blank = { concurrency: '2', maxCards: '', label: '', permissionMode: 'edits', merge: false, into: '' };
  async function start(values: typeof blank): Promise<void> {
    // The server converts the numbers.
    const given = Object.fromEntries(Object.entries(values).filter(([, value]) => value !== ''));
    const { warnings } = await call('swarm_start', { ...given, boardId } as Input<'swarm_start'>);
    if (warnings.length > 0) toast(warnings.join(' '), true);
    close();
  }
  return (
    <Loaded live={agents}>
      {(names) =>
        names[0] === undefined ? (
          <Notice tone="warn">
            No coding agent is installed on the server. Install one, or add yours with <code>orrery agents put</code>.
          </Notice>
        ) : (
          <Form initial={{ ...blank, agent: names[0] }} draft="swarm" submit="Start" onCancel={close} onSubmit={start}>
            <p class="muted">
              Agents take the ready cards, each on a branch of its own. What they do is scanned and tested before you
              see it.
            </p>
            <div class="row">
              <Field name="agent" label="Agent" options={names} />
              <Field name="concurrency" label="Cards at a time" type="number" required />
            </div>
            <div class="row">
              <Field name="label" label="Only this label" />
              <Field name="maxCards" label="At most this many cards" type="number" />
            </div>
            <Field name="permissionMode" label="Permissions" options={MODES} />
            <Field name="into" label="Target branch" placeholder="The base branch" hint="It is made if it is new." />
            <Field name="merge" label="Merge what passes, without waiting for review" type="checkbox" />
          </Form>
        )
      }
    </Loaded>
  );
}

/** The button that starts a swarm on a board that has none at work. */
export function StartSwarm({ boardId, swarm }: { boardId: string; swarm: Swarm | null | undefined }): VNode | null {
  if (swarm && !hasEnded(swarm)) return null;
  return (
    <DialogButton
      icon="play"
      title="Start the swarm"
      needs="swarm_start"
      dialog={(close) => <StartForm boardId={boardId} close={close} />}
    >
      Start the swarm
    </DialogButton>
  );
}
