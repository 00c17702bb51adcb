import {
  Badge,
  Button,
  call,
  can,
  counted,
  Diff,
  Facts,
  href,
  Loaded,
  Notice,
  type Output,
  Pre,
  Problem,
  Section,
  toast,
  useLive,
  useQuery,
  useState,
  type VNode,
} from 'orrery/panel';
import type { Card } from './card-form.tsx';
import type { Swarm } from './swarm.tsx';

type Work = Swarm['cards']['items'][number];

const PATCH_BYTES = 200_000;
const GATES = {
  passed: ['good', 'done'],
  failed: ['bad', 'failed'],
  held: ['warn', 'alert'],
  not_run: ['plain', 'circle'],
} as const;
const REFUSALS = {
  conflict: 'It conflicts with the target.',
  check_failed: 'The check failed on the merged result.',
  blocked: 'It cannot be merged now.',
  timeout: 'The merge is still under way. Press Merge again to follow it.',
};

/** Squashes the branch in, and moves the card to the board's first zone of finished cards. */
async function merge(
  card: Card,
  branchId: string,
  into: string,
  expectedCommit: string,
): Promise<Output<'branches_merge'>> {
  const result = await call('branches_merge', {
    branchId,
    into,
    expectedCommit,
    squash: true,
    message: `${card.title}\n\nCard: ${card.key}`,
  });
  if (result.outcome !== 'merged') return result;
  const zone = (await call('boards_get', { boardId: card.board_id })).zones.find(
    ({ category }) => category === 'done',
  )?.zone_id;
  if (zone) await call('cards_move', { cardId: card.card_id, zone });
  toast(`Merged ${card.key} into ${into}.`);
  return result;
}

function Changes({ card, work, into }: { card: Card; work: Work; into: string }): VNode {
  const diff = useQuery('branches_diff', { branchId: work.branch, patchBytes: PATCH_BYTES });
  const manages = useQuery('branches_get', { branchId: work.branch }).data?.my_level === 'manage';
  const [tried, setTried] = useState<Output<'branches_merge'>>();
  const doubt = work.status === 'review' ? '' : 'It has not passed its gates. ';
  return (
    <Loaded live={diff}>
      {({ patch, file_count, next_patch_offset, head_commit }) => (
        <Section
          title={`${counted(file_count, 'file')} changed`}
          actions={
            manages &&
            file_count > 0 && (
              <Button
                kind="primary"
                icon="merge"
                needs="branches_merge"
                confirm={`${doubt}Squash ${work.branch} into ${into}, and finish ${card.key}?`}
                onClick={() => merge(card, work.branch, into, head_commit).then(setTried).finally(diff.refresh)}
              >
                Merge
              </Button>
            )
          }
        >
          {tried && tried.outcome !== 'merged' && (
            <Notice tone="bad">
              {REFUSALS[tried.outcome]} {tried.reason} {tried.files?.join(', ')}
            </Notice>
          )}
          {tried?.output && <Pre>{tried.output}</Pre>}
          <Diff patch={patch} />
          {next_patch_offset !== null && (
            <Notice action={<a href={href(['branches', work.branch])}>Read it all</a>}>
              Only the start of this diff is shown.
            </Notice>
          )}
        </Section>
      )}
    </Loaded>
  );
}

/** What a swarm did with a card: its gates, and while it waits for a person its diff, which can be merged here. */
export function Review({ card }: { card: Card }): VNode {
  const load = async (): Promise<Swarm | null> =>
    (await call('swarm_list', { limit: 1 })).total ? call('swarm_status', { cardId: card.card_id }) : null;
  const live = useLive(can('swarm_list') && card.card_id, load, { on: ['swarm.*'] });
  const swarm = live.data;
  const work = swarm?.cards.items.at(-1);
  if (!swarm || !work) return <Problem live={live} />;
  const waiting = (work.status === 'review' || work.status === 'needs_person') && card.category !== 'done';
  return (
    <>
      <Section title="The swarm's work">
        <Problem live={live} />
        {work.reason && <Notice tone="warn">{work.reason}</Notice>}
        <Facts
          facts={{
            Branch: (
              <a class="mono" href={href(['branches', work.branch])}>
                {work.branch}
              </a>
            ),
            Session: work.session_id && (
              <a href={href(['sessions', work.session_id])}>
                {swarm.agent}, {counted(work.attempts, 'attempt')}
              </a>
            ),
            Step: work.status === 'working' && work.step,
            Commit: work.commit && <code>{work.commit.slice(0, 10)}</code>,
            Cost: !!work.usage?.total_tokens && counted(work.usage.total_tokens, 'token'),
          }}
        />
        {work.gates?.map(({ name, status, detail }) => (
          <div class="card-gate">
            <Badge tone={GATES[status][0]} icon={GATES[status][1]}>
              {name} {status.replace('_', ' ')}
            </Badge>
            <span class="muted">{detail}</span>
          </div>
        ))}
      </Section>
      {waiting && can('branches_diff') && <Changes card={card} work={work} into={swarm.into} />}
    </>
  );
}
