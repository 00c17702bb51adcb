import { Badge, Button, call, can, Empty, Facts, href, type Item, Loaded, Markdown, Notice } from 'orrery/panel';
import { type Output, Pre, Tabs, Time, toast, useQuery, useRoute, useState, type VNode } from 'orrery/panel';
import { Changes } from './changes.tsx';
import { Environment } from './environment.tsx';
import { outside } from './outside.tsx';
import { Overlaps } from './overlaps.tsx';

type Branch = Output<'branches_get'>;

const VIEWS = [
  ['', 'Changes', 'branches_diff'],
  ['overlaps', 'Overlaps', 'branches_overlaps'],
  ['environment', 'Environment', 'environment_status'],
] as const;
const UNREADY = {
  creating: ['accent', 'Creating', 'Its worktree is being made and set up.'],
  failed: ['bad', 'Failed', 'Its worktree could not be made.'],
  missing: ['bad', 'Missing', 'Its worktree is no longer on the disk.'],
  deleting: ['plain', 'Deleting', 'Its worktree is being removed.'],
  deleted: ['plain', 'Deleted', 'Its worktree has been removed.'],
} as const;
const UNMERGED = {
  conflict: 'These files conflict:',
  check_failed: 'The check failed on the merged result, so nothing was merged.',
  blocked: 'The merge is blocked.',
  timeout: 'The merge has not finished yet.',
};

export function BranchState({ branch }: { branch: Item<'branches_list'> }): VNode | null {
  if (branch.merged_into)
    return (
      <Badge tone="good" icon="merge">
        Merged
      </Badge>
    );
  if (branch.status !== 'ready') return <Badge tone={UNREADY[branch.status][0]}>{UNREADY[branch.status][1]}</Badge>;
  return branch.archived ? <Badge>Archived</Badge> : null;
}

function Head({ branch, seen }: { branch: Branch; seen: string | undefined }): VNode {
  const { branch_id: branchId, name, base, archived, status, my_level } = branch;
  const [tried, setTried] = useState<Output<'branches_merge'>>();
  const merge = async (): Promise<void> => {
    const result = await call('branches_merge', { branchId, expectedCommit: seen });
    setTried(result);
    if (result.outcome === 'merged')
      toast(`${result.already_merged ? 'No new commit to merge' : 'Merged'} into ${result.into}.`);
  };
  const manages = my_level === 'manage';
  return (
    <>
      <div class="row">
        <h2>{name}</h2>
        <span class="grow">
          <BranchState branch={branch} />
        </span>
        {manages && status !== 'deleted' && (
          <Button
            kind="quiet"
            icon={archived ? 'undo' : 'archive'}
            needs="branches_archive"
            onClick={() => call('branches_archive', { branchId, archived: !archived })}
          >
            {archived ? 'Bring back' : 'Archive'}
          </Button>
        )}
        {manages && status === 'ready' && !archived && (
          <Button
            icon="merge"
            needs="branches_merge"
            confirm={`Merge the commits of ${name} into ${base}?`}
            onClick={merge}
          >
            Merge
          </Button>
        )}
      </div>
      {tried && tried.outcome !== 'merged' && (
        <Notice tone="bad">
          {UNMERGED[tried.outcome]} {tried.files?.join(', ')} {tried.reason}
        </Notice>
      )}
      {tried?.output && <Pre>{tried.output}</Pre>}
    </>
  );
}

function Body({ branch, onShown }: { branch: Branch; onShown: (commit: string) => void }): VNode {
  const { path, query } = useRoute();
  const [view = '', { branch_id: branchId, status }] = [path[1], branch];
  if (status !== 'ready') {
    const remake = (): unknown => call('branches_create', { name: branch.name, reuse: true });
    const action = UNREADY[status][0] === 'bad' && branch.my_level === 'manage' && (
      <Button needs="branches_create" icon="refresh" onClick={remake}>
        Make it again
      </Button>
    );
    return <Empty icon="branch" title={UNREADY[status][2]} action={action} />;
  }
  const tabs = VIEWS.filter(([, , tool]) => can(tool)).map(([id, title]) => ({
    title,
    to: ['branches', branchId, ...(id ? [id] : [])],
    query: { show: query.show },
    current: id === view,
  }));
  return (
    <>
      <Tabs label="Views of the branch" tabs={tabs} />
      {view === 'overlaps' ? (
        <Overlaps branchId={branchId} />
      ) : view === 'environment' ? (
        <Environment branchId={branchId} steers={branch.my_level !== 'view'} />
      ) : (
        <Changes branchId={branchId} onShown={onShown} />
      )}
    </>
  );
}

/** One branch, by its id or name. */
export function BranchView({ reference }: { reference: string }): VNode {
  const [seen, setSeen] = useState<Record<string, string>>({});
  return (
    <Loaded live={useQuery('branches_get', { branchId: reference })}>
      {(branch) => (
        <>
          <Head branch={branch} seen={seen[branch.branch_id]} />
          {branch.error && <Pre>{branch.error}</Pre>}
          {branch.warnings.map((warning) => (
            <Notice tone="warn">{warning}</Notice>
          ))}
          <Facts
            facts={{
              From: (
                <>
                  {branch.base} <Time at={branch.created_at} />
                </>
              ),
              Merged: branch.merged_commit && `into ${branch.merged_into} as ${branch.merged_commit.slice(0, 10)}`,
              Folder: branch.status !== 'deleted' && (
                <code class="clip branch-path" title={branch.path}>
                  {branch.path}
                </code>
              ),
              Issue: outside(branch.issue_url),
              'Pull request': outside(branch.pull_request_url),
              Agents: can('sessions_list') && (
                <a href={href(['sessions'], { branch: branch.branch_id, show: 'all' })}>Its sessions</a>
              ),
              Notes: branch.notes && <Markdown text={branch.notes} />,
            }}
          />
          <Body branch={branch} onShown={(commit) => setSeen({ [branch.branch_id]: commit })} />
        </>
      )}
    </Loaded>
  );
}
