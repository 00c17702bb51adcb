import {
  call,
  can,
  DialogButton,
  Empty,
  Field,
  Filter,
  Form,
  href,
  Icon,
  listAll,
  ListRow,
  Loaded,
} from 'orrery/panel';
import {
  navigate,
  Page,
  PagedList,
  Problem,
  Split,
  Time,
  toast,
  useLive,
  usePaged,
  useRoute,
  type VNode,
} from 'orrery/panel';
import { CheckpointView } from './checkpoint.tsx';
import { changesOf, type Checkpoint, nameOf, type Workspace } from './checkpoints.ts';

function NewCheckpoint({ workspace, close }: { workspace: Workspace; close: () => void }): VNode {
  const { branch } = useRoute().query;
  const take = async ({ label }: { label: string }): Promise<void> => {
    const taken = await call('timetravel_checkpoint', { label: label || undefined }, undefined, workspace);
    if (!taken.created) toast('Nothing has changed since the last checkpoint.');
    navigate(['timetravel', taken.checkpoint_id], { branch });
    close();
  };
  return (
    <Form initial={{ label: '' }} draft="checkpoint" submit="Save" onCancel={close} onSubmit={take}>
      <Field name="label" label="Label" hint="What to remember it by. Git is not touched." />
    </Form>
  );
}

function TimelineRow({ checkpoint }: { checkpoint: Checkpoint }): VNode {
  const { path, query } = useRoute();
  const { checkpoint_id, created_at, pinned, actor } = checkpoint;
  return (
    <ListRow
      href={href(['timetravel', checkpoint_id], { branch: query.branch })}
      current={path[0] === checkpoint_id}
      title={nameOf(checkpoint)}
      aside={
        <>
          {pinned && <Icon name="pin" label="Pinned" />}
          <Time at={created_at} />
        </>
      }
    >
      {changesOf(checkpoint)} · {actor}
    </ListRow>
  );
}

function Timeline({ workspace }: { workspace: Workspace }): VNode {
  const { path, query } = useRoute();
  const checkpoints = usePaged('timetravel_list', {}, { workspace });
  const none = (
    <Empty icon="history" title="No checkpoints yet">
      One is taken before and after each task of an agent. Take your own before a risky change.
    </Empty>
  );
  if (checkpoints.data?.total === 0) return none;
  return (
    <Split
      back={path[0] && href(['timetravel'], { branch: query.branch })}
      list={
        <PagedList
          label="Checkpoints"
          paged={checkpoints}
          estimate={59}
          row={(row) => <TimelineRow checkpoint={row} />}
          empty={none}
        />
      }
    >
      {path[0] ? (
        <CheckpointView id={path[0]} workspace={workspace} />
      ) : (
        <Empty icon="history" title="Choose a checkpoint">
          Read what changed there, or bring the files back to it.
        </Empty>
      )}
    </Split>
  );
}

/** `timetravel/<checkpoint's id>/<since>?branch=<id>`. Each worktree has a timeline of its own. */
export function TimelinePage(): VNode {
  const { branch } = useRoute().query;
  const load = async (): Promise<{ branch_id: string; name: string; path: string }[]> =>
    can('branches_list')
      ? (await listAll('branches_list', { includeArchived: !!branch })).filter(({ status }) => status === 'ready')
      : [];
  const branches = useLive([!!branch], load, { on: ['branches.*'], keep: true });
  const workspace = branches.data?.find(({ branch_id }) => branch_id === branch)?.path;
  const isKnown = !branch || !!workspace;
  const trees = branches.data?.map(({ branch_id, name }) => [branch_id, name] as const) ?? [];
  return (
    <Page
      title="Time travel"
      fill
      filters={
        trees.length > 0 && <Filter label="Worktree" name="branch" options={[['', 'The project’s folder'], ...trees]} />
      }
      actions={
        isKnown && (
          <DialogButton
            kind="primary"
            icon="plus"
            needs="timetravel_checkpoint"
            title="New checkpoint"
            dialog={(close) => <NewCheckpoint workspace={workspace} close={close} />}
          >
            New checkpoint
          </DialogButton>
        )
      }
    >
      {isKnown && <Problem live={branches} />}
      {isKnown ? (
        <Timeline key={workspace} workspace={workspace} />
      ) : (
        <Loaded live={branches}>
          {() => (
            <Empty
              icon="branch"
              title="That branch has no worktree"
              action={<a href={href(['timetravel'])}>See the project’s timeline</a>}
            />
          )}
        </Loaded>
      )}
    </Page>
  );
}
