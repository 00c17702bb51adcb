import {
  attempt,
  Badge,
  Button,
  call,
  can,
  Dialog,
  DialogButton,
  Facts,
  Field,
  Form,
  href,
  type Item,
  listAll,
  Loaded,
  Markdown,
  Problem,
  Section,
  setQuery,
  Time,
  useLive,
  useQuery,
  useRoute,
  type VNode,
} from 'orrery/panel';
import { type Card, EditCard } from './card-form.tsx';
import { MoveForm } from './moves.tsx';
import { Review } from './review.tsx';

/** A text field holds at most 1 MiB, and an edit must begin from all of it. */
const WHOLE = 1_048_576;
/** How the history ends an entry of which it lists only the start. */
const CUT = /cards_history with entryId \d+\)$/;

function Links({
  card,
  links,
  type,
}: {
  card: Card;
  links: Card['blocks'];
  type: 'blocked_by' | 'blocks' | 'parent' | 'child' | 'related';
}): VNode {
  const { board, q } = useRoute().query;
  return (
    <>
      {links.map(({ key, title, open }) => (
        <div class="card-link" key={key}>
          <Badge tone={!open ? 'good' : type === 'blocked_by' ? 'warn' : 'plain'} icon={open ? 'circle' : 'done'}>
            {key}
          </Badge>
          <a class="clip" href={href(['board', key], { board, q })}>
            {title}
          </a>
          <Button
            kind="quiet"
            icon="close"
            label={`Unlink ${key}`}
            needs="cards_unlink"
            onClick={() => call('cards_unlink', { cardId: card.card_id, type, targetId: key })}
          />
        </div>
      ))}
    </>
  );
}

function Entry({ cardId, entry }: { cardId: string; entry: Item<'cards_history'> }): VNode {
  const whole = useQuery('cards_history', CUT.test(entry.text) && { cardId, entryId: entry.entry_id }, { on: [] });
  const { actor, action, text, at } = whole.data?.items[0] ?? entry;
  return (
    <div class={action === 'commented' ? 'card-comment' : 'card-event'}>
      <div class="row">
        <span class="grow">
          <strong>{actor}</strong> {action === 'commented' ? '' : `${action.replaceAll('_', ' ')} ${text}`}
        </span>
        <Time at={at} />
      </div>
      {action === 'commented' && <Markdown text={text} />}
    </div>
  );
}

function Activity({ card: { card_id: cardId } }: { card: Card }): VNode {
  const entries = useLive(cardId, () => listAll('cards_history', { cardId }), { on: ['cards.*'] });
  return (
    <Section title="Activity">
      <Problem live={entries} />
      {entries.data?.map((entry) => (
        <Entry key={entry.entry_id} cardId={cardId} entry={entry} />
      ))}
      {can('cards_comment') && (
        <Form
          initial={{ text: '' }}
          draft={`comment ${cardId}`}
          submit="Comment"
          onSubmit={({ text }) => call('cards_comment', { cardId, text })}
        >
          <Field name="text" label="Add a comment" type="lines" rows={2} required />
        </Form>
      )}
    </Section>
  );
}

function Actions({ card }: { card: Card }): VNode {
  const { card_id: cardId, holder, archived } = card;
  return (
    <div class="row">
      <Button icon="edit" needs="cards_update" onClick={() => setQuery({ edit: 1 })}>
        Edit
      </Button>
      <DialogButton
        icon="board"
        title="Move the card"
        needs="cards_move"
        dialog={(close) => (
          <MoveForm
            thing={{ type: 'card', id: card.key }}
            boardId={card.board_id}
            zoneId={card.zone_id}
            close={close}
          />
        )}
      >
        Move
      </DialogButton>
      <DialogButton
        icon="link"
        title="Add a blocker"
        needs="cards_link"
        dialog={(close) => (
          <Form
            initial={{ targetId: '' }}
            draft={`blocker ${cardId}`}
            submit="Add"
            onSubmit={({ targetId }) => call('cards_link', { cardId, type: 'blocked_by', targetId }).then(close)}
          >
            <Field name="targetId" label="The card that must be done first" placeholder="CARD-12" required />
          </Form>
        )}
      >
        Add blocker
      </DialogButton>
      {holder && (
        <Button
          needs="cards_release"
          confirm={`Take this card away from ${holder}, who may still be working on it?`}
          onClick={() => call('cards_release', { cardId, force: true })}
        >
          Release
        </Button>
      )}
      <Button icon="archive" needs="cards_archive" onClick={() => call('cards_archive', { cardId, restore: archived })}>
        {archived ? 'Restore' : 'Archive'}
      </Button>
    </div>
  );
}

function Details({ card }: { card: Card }): VNode {
  const { card_id: cardId, holder, lease_expires_at: lease, criteria, parent } = card;
  const linked = (links: Card['blocks'], type: Parameters<typeof Links>[0]['type']): VNode | false =>
    links.length > 0 && <Links card={card} links={links} type={type} />;
  return (
    <>
      <h3 class="card-title">
        {card.title} {card.archived && <Badge icon="archive">Archived</Badge>}
      </h3>
      <Actions card={card} />
      <Facts
        facts={{
          Zone: card.zone,
          Priority: `P${card.priority}`,
          'Held by': holder && (
            <span class="row">
              <Badge tone="good" icon="agent">
                {holder}
              </Badge>
              {lease && (
                <span class="muted">
                  lease ends <Time at={lease} />
                </span>
              )}
            </span>
          ),
          Assignee: card.assignee,
          Labels: card.labels.length > 0 && (
            <span class="row">
              {card.labels.map((label) => (
                <Badge>{label}</Badge>
              ))}
            </span>
          ),
          Link: card.url && <Markdown text={`<${card.url}>`} />,
          'Blocked by': linked(card.blocked_by, 'blocked_by'),
          Blocks: linked(card.blocks, 'blocks'),
          'Part of': linked(parent ? [parent] : [], 'parent'),
          Parts: linked(card.children, 'child'),
          Related: linked(card.related, 'related'),
        }}
      />
      {card.description && <Markdown text={card.description} />}
      {criteria.length > 0 && (
        <Section title="Acceptance criteria">
          {criteria.map(({ text, done }, index) =>
            can('cards_check') ? (
              <label class="card-criterion">
                <input
                  type="checkbox"
                  checked={done}
                  onClick={(event) => {
                    // The box shows what the server holds, so a tick that it refuses never appears.
                    event.preventDefault();
                    void attempt(() => call('cards_check', { cardId, criterion: `${index + 1}`, done: !done }));
                  }}
                />
                {text}
              </label>
            ) : (
              <p>
                <Badge tone={done ? 'good' : 'plain'}>{done ? 'Met' : 'Open'}</Badge> {text}
              </p>
            ),
          )}
        </Section>
      )}
      <Review card={card} />
      <Activity card={card} />
    </>
  );
}

/** One card, beside the board. `?edit=1` opens its form. */
export function CardDialog({ cardId, onClose }: { cardId: string; onClose: () => void }): VNode {
  const editing = useRoute().query.edit && can('cards_update');
  const live = useQuery('cards_get', { cardId, descriptionLimit: WHOLE, allLinks: true });
  return (
    <Dialog kind="side" title={live.data?.key ?? cardId} onClose={onClose}>
      <Loaded live={live}>
        {(card) =>
          editing ? <EditCard card={card} onDone={() => setQuery({ edit: undefined })} /> : <Details card={card} />
        }
      </Loaded>
    </Dialog>
  );
}
