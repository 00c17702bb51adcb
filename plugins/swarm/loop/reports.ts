import type { SelectQueryBuilder } from 'kysely';
import {
  countOf,
  currentCall,
  Database,
  inject,
  iso,
  mayUseDomain,
  type Page,
  page,
  pageOf,
  type Paging,
  provides,
  some,
  sql,
  windowOf,
} from 'orrery/plugin';
import { z } from 'zod';
import { Branches } from '../branches/branches.ts';
import { Swarms } from './swarms.ts';
import {
  Finding,
  Gate,
  hasEnded,
  OUTCOMES,
  planOf,
  proofOf,
  starterOf,
  STEPS,
  type Store,
  type Swarm,
  SWARM_STATES,
  type Work,
} from './tables.ts';
import { costOf, headOf } from './wording.ts';

const CARD_STATES = ['working', 'parked', ...OUTCOMES] as const;
const NAMED = 20;

const text = z.string().nullable();
const Usage = z.object({ total_tokens: z.number(), cost: z.number() });

export const CardLine = z.object({
  key: z.string(),
  title: z.string(),
  status: z.enum(CARD_STATES),
  step: z.enum(STEPS),
  attempts: z.number(),
  reason: text,
  retried_for: z.string().optional().describe('What failed in the attempt before the last'),
  branch: z.string(),
  session_id: text,
  run_id: text,
  commit: text,
  note_id: text.optional(),
  gates: z.array(Gate).optional().describe('With cardId'),
  findings: z.array(Finding).optional(),
  usage: Usage.optional(),
});
export type CardLine = z.infer<typeof CardLine>;

export const Report = z.object({
  swarm_id: z.string(),
  status: z.enum(SWARM_STATES).describe('waiting: only parked cards are left'),
  reason: text,
  agent: z.string(),
  board_id: z.string(),
  into: z.string(),
  merge: z.boolean(),
  started_by: z.string(),
  started_by_id: z.string().describe('That user, or an admin, may stop and resume it'),
  started_at: z.string(),
  ended_at: text,
  counts: z.record(z.enum(CARD_STATES), z.number()),
  usage: Usage,
  report: z.string(),
  notify_error: z.string().optional(),
  cards: pageOf(CardLine),
});
export type Report = z.infer<typeof Report>;

export const SwarmLine = Report.pick({ swarm_id: true, status: true, board_id: true, agent: true, started_at: true });
export type SwarmLine = z.infer<typeof SwarmLine>;

type Brief = Pick<Work, 'card_key' | 'outcome' | 'parked' | 'proof'>;

export const statusOf = ({ outcome, parked }: Brief): CardLine['status'] => outcome ?? (parked ? 'parked' : 'working');

const HEADINGS: Record<CardLine['status'], string> = {
  merged: 'Merged',
  review: 'In review',
  needs_person: 'Left for a person',
  parked: 'Parked',
  released: 'Put back',
  working: 'In hand',
};

/** Swarms as callers see them. A card whose branch is hidden from the caller is left out. */
export class Reports {
  constructor(
    @inject(Database) private readonly db: Store,
    @inject(Branches) private readonly branches: Branches,
    @inject(Swarms) private readonly swarms: Swarms,
  ) {}

  async report(stored: Swarm, window: Paging, cardId?: string): Promise<Report> {
    const swarm = { ...stored, status: await this.swarms.statusOf(stored) };
    const { agent, boardId, target, merge } = planOf(swarm);
    const all = await this.briefs(swarm);
    const counts = Object.fromEntries(CARD_STATES.map((state) => [state, 0])) as Report['counts'];
    for (const work of all) counts[statusOf(work)]++;
    return {
      ...{
        swarm_id: swarm.id,
        status: swarm.status,
        reason: swarm.reason,
        agent,
        board_id: boardId,
        into: target,
        merge,
        started_by_id: starterOf(swarm).userId,
      },
      ...{ started_by: starterOf(swarm).userName, started_at: iso(swarm.started_at), ended_at: iso(swarm.ended_at) },
      ...{ counts, usage: await this.swarms.usage('swarm_id', swarm.id), report: await this.summary(swarm, all) },
      ...(swarm.notify_error && { notify_error: swarm.notify_error }),
      cards: cardId ? await this.card(swarm, cardId) : await this.cards(swarm, window, all.length),
    };
  }

  async list(window: Paging): Promise<Page<SwarmLine>> {
    const { limit, offset } = windowOf(window);
    const all = this.db.selectFrom('swarms').where('project_id', '=', currentCall().project.id);
    const rows = await all.selectAll().orderBy('seq', 'desc').limit(limit).offset(offset).execute();
    const lines = rows.map((swarm) => {
      const { boardId: board_id, agent } = planOf(swarm);
      return { swarm_id: swarm.id, status: swarm.status, board_id, agent, started_at: iso(swarm.started_at) };
    });
    return page(lines, await countOf(all), window);
  }

  /** The newest swarm that has had this card. */
  async lastWith(cardId: string): Promise<string | undefined> {
    const rows = this.visible().select('swarm_id').where('card_id', '=', cardId);
    return (await rows.orderBy('seq', 'desc').limit(1).executeTakeFirst())?.swarm_id;
  }

  /** The cards whose delivered work changed a file, newest first: also on a branch that is not checked out. */
  @provides('context.cards')
  async cardsOf({ path }: { path: string }): Promise<string[] | undefined> {
    if (!mayUseDomain(currentCall().caller, 'swarm')) return undefined;
    const rows = await this.visible()
      .select(['card_key', 'proof'])
      .where('outcome', 'in', ['merged', 'review'])
      .where(sql<boolean>`replace(proof, ${JSON.stringify(path)}, '') <> proof`)
      .orderBy('seq', 'desc')
      .limit(NAMED)
      .execute();
    return rows.filter((work) => proofOf(work).files.includes(path)).map(({ card_key }) => card_key);
  }

  /** What happened, in a few lines for a person. */
  async summary(swarm: Swarm, known?: Brief[]): Promise<string> {
    const all = known ?? (await this.briefs(swarm));
    const { target, maxCards = Infinity } = planOf(swarm);
    const done = all.length >= maxCards ? 'It has had its maxCards.' : 'No more cards are ready.';
    const why = swarm.reason ?? (swarm.status === 'finished' ? done : '');
    const groups = Object.entries(HEADINGS).flatMap(([status, heading]) => {
      const keys = all.filter((work) => statusOf(work) === status).map(({ card_key }) => card_key);
      return keys.length ? `${heading}${status === 'merged' ? ` into ${target}` : ''}: ${some(keys, NAMED)}.` : [];
    });
    const delivered = all.filter(({ outcome }) => outcome === 'merged' || outcome === 'review');
    const unrun = new Set(
      delivered.flatMap((work) =>
        proofOf(work)
          .gates.filter(({ status }) => status === 'not_run')
          .map(({ name }) => name),
      ),
    );
    return [
      `The swarm ${hasEnded(swarm) ? 'has' : 'is'} ${swarm.status}. ${why}`.trim(),
      ...groups,
      ...(unrun.size ? [`Gates that did not run: ${[...unrun].join(', ')}.`] : []),
      costOf(await this.swarms.usage('swarm_id', swarm.id)),
    ].join('\n');
  }

  private briefs({ id }: Swarm): Promise<Brief[]> {
    const rows = this.visible().select(['card_key', 'outcome', 'parked', 'proof']);
    return rows.where('swarm_id', '=', id).orderBy('seq').execute();
  }

  private async cards({ id }: Swarm, window: Paging, total: number): Promise<Page<CardLine>> {
    const { limit, offset } = windowOf(window);
    const all = this.visible().selectAll().where('swarm_id', '=', id).orderBy('seq');
    const rows = await all.limit(limit).offset(offset).execute();
    const short = (work: Work): CardLine => lineOf({ ...work, reason: work.reason && headOf(work.reason, 300) });
    return page(rows.map(short), total, window);
  }

  private async card({ id }: Swarm, cardId: string): Promise<Page<CardLine>> {
    const rows = await this.visible().selectAll().where('swarm_id', '=', id).where('card_id', '=', cardId).execute();
    const whole = rows.map(async (work) => ({
      ...lineOf(work),
      ...{ note_id: work.note_id, gates: proofOf(work).gates, findings: proofOf(work).findings },
      ...{ usage: await this.swarms.usage('id', work.id) },
    }));
    return page(await Promise.all(whole), rows.length, {});
  }

  private visible(): SelectQueryBuilder<{ swarm_work: Work }, 'swarm_work', {}> {
    const rows = this.db
      .selectFrom('swarm_work')
      .where('project_id', '=', currentCall().project.id)
      .where('step', '<>', 'claim')
      .where((eb) => eb('branch_id', 'is', null).or('branch_id', 'in', this.branches.visibleIds()));
    return rows as unknown as SelectQueryBuilder<{ swarm_work: Work }, 'swarm_work', {}>;
  }
}

function lineOf(work: Work): CardLine {
  const { card_key: key, title, step, attempt: attempts, reason, branch, session_id, run_id, merged_commit } = work;
  return {
    key,
    title,
    status: statusOf(work),
    step,
    attempts,
    reason,
    branch,
    session_id,
    run_id,
    commit: merged_commit,
    ...(work.feedback && { retried_for: headOf(work.feedback, 160) }),
  };
}
