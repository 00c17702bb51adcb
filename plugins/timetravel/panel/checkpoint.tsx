import { Button, call, can, counted, DialogButton, Empty, Facts, href, Loaded, navigate, Notice } from 'orrery/panel';
import { Pager, Tabs, useLive, usePaging, useQuery, useRoute, type VNode } from 'orrery/panel';
import { changesOf, type Checkpoint, nameOf, type Place, placeOf, type Workspace } from './checkpoints.ts';
import { Patches } from './patches.tsx';
import { RestorePreview } from './restore.tsx';

/** Saving a file is no event, so a comparison with the present is also read this often. */
const FILES = { on: ['timetravel.restored', 'tasks.finished'], everyMs: 15_000 };

function Difference({ from, to, workspace }: { from: string; to?: string; workspace: Workspace }): VNode {
  return (
    <Loaded
      live={useQuery('timetravel_diff', { from, to, ...usePaging() }, { workspace, ...(to ? { on: [] } : FILES) })}
    >
      {(page) =>
        page.total ? (
          <>
            {page.summary && <p class="muted">{changesOf(page.summary)}</p>}
            <Patches files={page.items} span={{ from, to, workspace }} />
            <Pager page={page} />
          </>
        ) : (
          <Empty icon="diff" title={to ? 'No file changed here' : 'The files are as they were then'} />
        )
      }
    </Loaded>
  );
}

function Details({ checkpoint, older, newer, workspace }: Place & { workspace: Workspace }): VNode {
  const { path, query } = useRoute();
  const { checkpoint_id: id, kind, pinned, session_id, skipped } = checkpoint;
  const [kept, isSince] = [{ branch: query.branch }, path[1] === 'since'];
  const walk = (to?: Checkpoint) => (): void =>
    to && navigate(['timetravel', to.checkpoint_id, ...path.slice(1)], kept);
  const preview =
    (to: Checkpoint) =>
    (close: () => void): VNode => <RestorePreview to={to} workspace={workspace} close={close} />;
  return (
    <>
      <div class="row">
        <h2>{nameOf(checkpoint)}</h2>
        <span class="grow" />
        <div class="row">
          <Button kind="quiet" icon="up" label="Newer" disabled={!newer} onClick={walk(newer)} />
          <Button kind="quiet" icon="down" label="Older" disabled={!older} onClick={walk(older)} />
          <Button
            kind="quiet"
            icon="pin"
            needs="timetravel_pin"
            onClick={() => call('timetravel_pin', { checkpointId: id, pinned: !pinned })}
          >
            {pinned ? 'Unpin' : 'Pin'}
          </Button>
          <DialogButton
            icon="history"
            needs="timetravel_restore"
            size="wide"
            title="Restore this checkpoint"
            dialog={preview(checkpoint)}
          >
            Restore…
          </DialogButton>
        </div>
      </div>
      {kind === 'restored' && older?.kind === 'undo' && (
        <Notice
          tone="good"
          action={
            <DialogButton
              icon="undo"
              needs="timetravel_restore"
              size="wide"
              title="Undo the restore"
              dialog={preview(older)}
            >
              Undo…
            </DialogButton>
          }
        >
          Files were restored here. What they held before is kept.
        </Notice>
      )}
      {checkpoint.unfinished && (
        <Notice tone="warn">The restore that followed was cut off. Restore this to take it back.</Notice>
      )}
      <Facts
        facts={{
          Taken: `${new Date(checkpoint.created_at).toLocaleString()}, by ${checkpoint.actor}`,
          Task: session_id && can('sessions_get') && <a href={href(['sessions', session_id])}>Its session</a>,
          'Left out': skipped > 0 && counted(skipped, 'file'),
        }}
      />
      <Tabs
        label="Views of the checkpoint"
        tabs={[
          { title: 'What changed here', to: ['timetravel', id], query: kept, current: !isSince },
          { title: 'Since then', to: ['timetravel', id, 'since'], query: kept, current: isSince },
        ]}
      />
      {isSince ? (
        <Difference from={id} workspace={workspace} />
      ) : older ? (
        <Difference from={older.checkpoint_id} to={id} workspace={workspace} />
      ) : (
        <Empty icon="history" title="The timeline starts here">
          There is no older checkpoint to compare it with.
        </Empty>
      )}
    </>
  );
}

/** One checkpoint: what changed at it or since, and the way back to it. */
export function CheckpointView({ id, workspace }: { id: string; workspace: Workspace }): VNode {
  const place = useLive(id, (signal) => placeOf(id, workspace, signal), { on: ['timetravel.*'], keep: true });
  return <Loaded live={place}>{(found) => <Details {...found} workspace={workspace} />}</Loaded>;
}
