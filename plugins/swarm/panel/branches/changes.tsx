import { Button, counted, Diff, Empty, href, Loaded, Notice, Pager, setQuery, Table, usePaging } from 'orrery/panel';
import {
  type Input,
  type Live,
  type Output,
  useLayoutEffect,
  useQuery,
  useRoute,
  useState,
  type VNode,
} from 'orrery/panel';

const PATCH_BYTES = 300_000;

/** An edit in a worktree is no event, so what depends on its files is also read this often. */
export const WORKTREE = { on: ['branches.*', 'tasks.finished', 'timetravel.restored'], everyMs: 10_000 };

/** The whole files of a patch that was cut short. */
const wholeFiles = (patch: string): string => patch.slice(0, patch.lastIndexOf('\ndiff --git ') + 1);

interface Shown {
  branchId: string;
  /** Is told the commit whose diff is on the page. */
  onShown: (commit: string) => void;
}

function useDiff({ branchId, onShown }: Shown, part: Partial<Input<'branches_diff'>>): Live<Output<'branches_diff'>> {
  const diff = useQuery('branches_diff', { branchId, ...part }, WORKTREE);
  const commit = diff.data?.head_commit;
  useLayoutEffect(() => void (commit && onShown(commit)), [branchId, commit]);
  return diff;
}

/** A file whose patch is longer than one read is shown a part at a time. */
function OneFile({ path, ...shown }: Shown & { path: string }): VNode {
  const [patchOffset, setOffset] = useState(0);
  const diff = useDiff(shown, { path, patchOffset, patchBytes: PATCH_BYTES });
  return (
    <Loaded live={diff}>
      {({ patch, next_patch_offset: next }) => (
        <>
          {patch ? <Diff patch={patch} /> : <Empty icon="diff" title={`${path} has no changes here`} />}
          <div class="row end">
            {next !== null && <Button onClick={() => setOffset(next)}>Next part</Button>}
            <Button onClick={() => setQuery({ file: undefined })}>All files</Button>
          </div>
        </>
      )}
    </Loaded>
  );
}

function AllFiles(shown: Shown): VNode {
  const [{ query }, paging] = [useRoute(), usePaging()];
  const patchBytes = paging.offset ? 0 : PATCH_BYTES;
  return (
    <Loaded live={useDiff(shown, { patchBytes, ...paging })}>
      {({ base, files, file_count, additions, deletions, patch, nextOffset, next_patch_offset }) => {
        if (!file_count)
          return (
            <Empty icon="diff" title="No changes yet">
              Whatever differs from {base} shows here, committed or not.
            </Empty>
          );
        const isCut = next_patch_offset !== null || !patchBytes;
        return (
          <>
            <p class="muted">
              {counted(file_count, 'file')} changed, <span class="good-text">+{additions}</span>{' '}
              <span class="bad-text">−{deletions}</span>
            </p>
            {isCut && (
              <>
                <Notice>This diff is too long to show at once. Choose a file.</Notice>
                <Table
                  label="Changed files"
                  rows={files}
                  rowKey={({ path }) => path}
                  columns={[
                    {
                      title: 'File',
                      kind: 'grow',
                      cell: ({ path }) => (
                        <a class="mono" href={href(['branches', shown.branchId], { ...query, file: path })}>
                          {path}
                        </a>
                      ),
                    },
                    { title: 'Change', minor: true, cell: ({ status }) => status },
                    { title: 'Added', kind: 'end', cell: (file) => file.additions },
                    { title: 'Removed', kind: 'end', cell: (file) => file.deletions },
                  ]}
                />
                <Pager page={{ total: file_count, hasMore: nextOffset !== null }} />
              </>
            )}
            <Diff patch={isCut ? wholeFiles(patch) : patch} />
          </>
        );
      }}
    </Loaded>
  );
}

/** What a branch has changed since it left its base. */
export function Changes(shown: Shown): VNode {
  const { file } = useRoute().query;
  return file ? <OneFile key={file} {...shown} path={file} /> : <AllFiles {...shown} />;
}
