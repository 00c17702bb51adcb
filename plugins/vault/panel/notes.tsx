import {
  Badge,
  Button,
  can,
  Empty,
  Filter,
  href,
  type Item,
  ListRow,
  navigate,
  Page,
  PagedList,
  SearchBox,
  Split,
  Time,
  usePaged,
  useRoute,
  type VNode,
} from 'orrery/panel';
import { NoteForm } from './note-form.tsx';
import { FILES_MS, NoteView } from './note.tsx';

const SHOWN = [
  ['', 'Current'],
  ['stale', 'Stale'],
  ['superseded', 'Superseded'],
  ['archived', 'Archived'],
] as const;

function NoteRow({ note }: { note: Item<'vault_list' | 'vault_search'> }): VNode {
  const { path, query } = useRoute();
  const { note_id, title, kind, tags, stale, updated_at } = note;
  const aside = stale ? <Badge tone="warn">Stale</Badge> : <Time at={updated_at} />;
  return (
    <ListRow
      href={href(['vault', note_id], { q: query.q, show: query.show })}
      current={path[0] === note_id}
      title={title}
      aside={aside}
    >
      {'snippet' in note ? note.snippet : [kind, ...tags.map((tag) => `#${tag}`)].join(' · ')}
    </ListRow>
  );
}

/** `vault/<note's id or title>/<graph or history>?q=<words>&show=stale` */
export function VaultPage(): VNode {
  const { path, query } = useRoute();
  const [reference, q, show] = [path[0], query.q?.trim(), query.show];
  const state = show === 'archived' || show === 'superseded' ? show : undefined;
  const notes = usePaged(
    q ? 'vault_search' : 'vault_list',
    q ? { query: q } : { state, stale: show === 'stale' || undefined },
    { keep: true, everyMs: FILES_MS },
  );
  const writing = can('vault_put') && query.new;
  const kept = { q: query.q, show };
  const bare = notes.data?.total === 0 && !q && !show && !reference && !writing;
  const none = q ? (
    <Empty icon="search" title="No note matches">
      Try other words.
    </Empty>
  ) : show === 'stale' ? (
    <Empty icon="done" title="Nothing is stale">
      A note goes stale when a file that it is about changes.
    </Empty>
  ) : (
    <Empty icon="note" title="No notes here" />
  );
  return (
    <Page
      title="Vault"
      fill
      filters={
        <>
          <SearchBox label="Search notes" />
          {!q && <Filter label="Show" name="show" options={SHOWN} />}
        </>
      }
      actions={
        <Button kind="primary" icon="plus" needs="vault_put" onClick={() => navigate(['vault'], { ...kept, new: 1 })}>
          New note
        </Button>
      }
    >
      {bare ? (
        <Empty icon="note" title="No notes yet">
          Write down a decision, ask an agent to remember something, or bring a folder of Markdown with{' '}
          <code>orrery vault import</code>.
        </Empty>
      ) : (
        <Split
          back={(reference ?? writing) && href(['vault'], kept)}
          list={
            <PagedList label="Notes" paged={notes} estimate={59} row={(note) => <NoteRow note={note} />} empty={none} />
          }
        >
          {reference ? (
            <NoteView key={reference} reference={reference} />
          ) : writing ? (
            <NoteForm title={query.title} onDone={(id) => navigate(id ? ['vault', id] : ['vault'], kept)} />
          ) : (
            <Empty icon="note" title="Choose a note">
              Or search in plain words, as an agent would.
            </Empty>
          )}
        </Split>
      )}
    </Page>
  );
}
