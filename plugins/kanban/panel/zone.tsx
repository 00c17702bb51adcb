import {
  attempt,
  Badge,
  counted,
  PagedList,
  Problem,
  useDrop,
  usePaged,
  useQuery,
  useRef,
  useRoute,
  type VNode,
} from 'orrery/panel';
import type { Board } from './board.tsx';
import { move, type Thing } from './moves.tsx';
import { CardTile, Chip, type Entity } from './tiles.tsx';

type Zone = Board['zones'][number];

const MOST_CHIPS = 200;

function Chips({ board, entities }: { board: Board; entities: Entity[] }): VNode | null {
  if (entities.length === 0) return null;
  return (
    <div class="board-chips">
      {entities.slice(0, MOST_CHIPS).map((entity) => (
        <Chip key={entity.id} entity={entity} board={board} />
      ))}
      {entities.length > MOST_CHIPS && <p class="board-none">and {counted(entities.length - MOST_CHIPS, 'other')}</p>}
    </div>
  );
}

/** What lies outside the zones: new branches, and the cards of a zone that was deleted. */
export function Unzoned({ board }: { board: Board }): VNode | null {
  const strays = board.cards > board.zones.reduce((sum, { cards }) => sum + cards, 0);
  const cards = useQuery(
    'boards_get',
    strays && { boardId: board.board_id, includeEntities: true, entityType: 'card' },
    { on: ['cards.*', 'zones.*'] },
  );
  const entities = [...(cards.data?.entities ?? []), ...(board.entities ?? [])].filter(({ zone_id }) => !zone_id);
  if (entities.length === 0 && !cards.error) return null;
  return (
    <section class="board-zone board-aside" aria-label="In no zone">
      <div class="board-zone-head">
        <h2>In no zone</h2>
        <span class="count">{entities.length}</span>
      </div>
      <Problem live={cards} />
      <Chips board={board} entities={entities} />
    </section>
  );
}

/** One zone, with its branches above its cards. Only the cards in view are read. */
export function ZoneColumn({ board, zone }: { board: Board; zone: Zone }): VNode {
  const { q } = useRoute().query;
  const column = useRef<HTMLElement>(null);
  const cards = usePaged('cards_list', { boardId: board.board_id, zone: zone.zone_id, query: q }, { keep: true });
  useDrop<Thing>(column, 'board', (dragged) => void attempt(() => move(dragged, board.board_id, zone.zone_id)));
  return (
    <section class={`board-zone board-${zone.category}`} ref={column} aria-label={zone.name}>
      <div class="board-zone-head">
        <h2 class="clip">{zone.name}</h2>
        <span class="count grow">
          {(cards.data?.total ?? zone.cards).toLocaleString('en')}
          {zone.limit !== null && ` of ${zone.limit}`}
        </span>
        {zone.trigger && (
          <Badge tone="accent" icon="zap">
            {zone.trigger.recipe ? 'Runs a recipe' : 'Prompts an agent'}
          </Badge>
        )}
      </div>
      <Chips board={board} entities={board.entities?.filter(({ zone_id }) => zone_id === zone.zone_id) ?? []} />
      <PagedList
        label={`Cards in ${zone.name}`}
        paged={cards}
        estimate={78}
        row={(card) => <CardTile key={card.key} card={card} board={board} zone={zone} />}
        empty={<p class="board-none">{q ? 'No card matches' : 'No cards'}</p>}
      />
    </section>
  );
}
