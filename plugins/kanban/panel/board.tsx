import {
  call,
  currentProject,
  DialogButton,
  Empty,
  Field,
  Filter,
  Form,
  Loaded,
  navigate,
  type Output,
  Page,
  Problem,
  SearchBox,
  setQuery,
  useDragScroll,
  useQuery,
  useRef,
  useRoute,
  type VNode,
} from 'orrery/panel';
import { NewCard } from './card-form.tsx';
import { CardDialog } from './card.tsx';
import { StartSwarm, SwarmBar, useSwarm } from './swarm.tsx';
import { Unzoned, ZoneColumn } from './zone.tsx';

export type Board = Output<'boards_get'>;

const CHANGES = ['boards.*', 'zones.*', 'cards.*'];

function Zones({ board }: { board: Board }): VNode {
  const box = useRef<HTMLDivElement>(null);
  useDragScroll(box);
  return (
    <div class="board" ref={box}>
      {board.zones
        .toSorted((a, b) => a.x - b.x || a.y - b.y)
        .map((zone) => (
          <ZoneColumn key={zone.zone_id} board={board} zone={zone} />
        ))}
      <Unzoned board={board} />
    </div>
  );
}

function NewBoard(): VNode {
  const create = async (name: string): Promise<void> =>
    setQuery({ board: (await call('boards_create', { name })).board_id });
  return (
    <DialogButton
      kind="quiet"
      title="New board"
      needs="boards_create"
      dialog={(close) => (
        <Form
          initial={{ name: '' }}
          draft="new board"
          submit="Create"
          onSubmit={({ name }) => create(name).then(close)}
        >
          <Field name="name" label="Name" required />
        </Form>
      )}
    >
      New board
    </DialogButton>
  );
}

/** `board/<card key>?board=<id>&q=<words>` */
export function BoardPage(): VNode {
  const { path, query } = useRoute();
  const listed = useQuery('boards_list', { limit: 200 });
  const boards = listed.data?.items ?? [];
  const live = useQuery(
    'boards_get',
    { boardId: query.board, includeEntities: true, entityType: 'branch' },
    { on: CHANGES },
  );
  const board = live.data;
  const newest = useSwarm(board?.board_id);
  const swarm = newest.data;
  const filters = (
    <>
      <SearchBox label="Search cards" />
      {boards.length > 1 && (
        <Filter label="Board" name="board" options={boards.map(({ board_id, name }) => [board_id, name])} />
      )}
      <NewBoard />
    </>
  );
  return (
    <Page
      title="Board"
      fill
      filters={filters}
      actions={
        board && (
          <>
            {currentProject()?.path !== null && board.cards > 0 && (
              <StartSwarm boardId={board.board_id} swarm={swarm} />
            )}
            <NewCard board={board} />
          </>
        )
      }
    >
      {board && <Problem live={listed} />}
      <Problem live={newest} />
      {swarm && <SwarmBar swarm={swarm} />}
      <Loaded live={live}>
        {(shown) =>
          shown.cards > 0 || shown.entities?.length ? (
            <Zones board={shown} />
          ) : (
            <Empty icon="board" title="No cards yet">
              Add a card for each piece of work, ask an agent to plan some, or bring yours with{' '}
              <code>orrery cards import</code>.
            </Empty>
          )
        }
      </Loaded>
      {path[0] && (
        <CardDialog key={path[0]} cardId={path[0]} onClose={() => navigate(['board'], { ...query, edit: undefined })} />
      )}
    </Page>
  );
}
