import type { Database, Generated } from 'orrery/plugin';

export const CATEGORIES = ['todo', 'active', 'done'] as const;
export type Category = (typeof CATEGORIES)[number];
const LINK_TYPES = ['blocks', 'parent', 'related'] as const;
export type LinkType = (typeof LINK_TYPES)[number];

/** The `zone_id` of what is on a board but in none of its zones. */
export const NO_ZONE = '';

export interface Board {
  id: string;
  project_id: string;
  name: string;
  description: string;
  archived: number;
  revision: number;
  created_at: number;
}

export interface Zone {
  id: string;
  project_id: string;
  board_id: string;
  name: string;
  category: Category;
  x: number;
  y: number;
  width: number;
  height: number;
  card_limit: number | null;
  /** The trigger, as JSON. */
  on_enter: string | null;
  revision: number;
}

export interface Criterion {
  text: string;
  done: boolean;
}

export interface Card {
  id: string;
  project_id: string;
  number: number;
  board_id: string;
  zone_id: string;
  /** Its zone's, and kept when the zone is deleted. */
  category: Category;
  /** Unique in the project, so that a card which comes back to a zone finds its old place. */
  position: number;
  x: number | null;
  y: number | null;
  title: string;
  description: string;
  priority: number;
  /** JSON. */
  labels: string;
  /** JSON. */
  criteria: string;
  assignee: string | null;
  url: string | null;
  archived: number;
  /** Derived, and kept current by `Readiness`. */
  ready: number;
  holder: string | null;
  holder_user_id: string | null;
  lease_ms: number | null;
  lease_until: number | null;
  /** Where a release or an expiry returns it to. */
  queue_zone_id: string | null;
  /** JSON: who has claimed it, the latest last. */
  claimants: string;
  revision: number;
  created_at: number;
  updated_at: number;
}

/** `from_id` blocks, is the parent of, or is related to `to_id`. */
export interface Link {
  from_id: string;
  type: LinkType;
  to_id: string;
}

export interface Entry {
  at: number;
  user_name: string;
  actor: string;
  action: string;
  text: string;
}

export interface Placement {
  project_id: string;
  entity_type: string;
  entity_id: string;
  board_id: string;
  zone_id: string;
  title: string;
  archived: number;
  x: number | null;
  y: number | null;
  owner_id: string;
  /** JSON: user ids. Null means everyone. */
  viewers: string | null;
  placed_at: number;
}

/** Where an imported card came from, and how both looked at the time. */
export interface Origin {
  project_id: string;
  source: string;
  source_id: string;
  card_id: string;
  item_hash: string;
  card_hash: string;
  item_updated_at: number | null;
  /** 0 until its links are in, so that an import which was cut off is finished by the next. */
  settled: number;
}

export interface Tables {
  kanban_boards: Board;
  kanban_zones: Zone;
  kanban_cards: Card;
  /** Database triggers also keep `ready_on` here, the board on which the card is ready, with its `priority` and `position`. */
  kanban_labels: { project_id: string; label: string; card_id: string };
  kanban_links: Link & { project_id: string };
  kanban_history: Entry & { id: Generated<number>; project_id: string; card_id: string };
  kanban_placements: Placement;
  kanban_origins: Origin;
  /** Counts of the cards that are not archived, kept by database triggers. */
  kanban_tallies: { project_id: string; board_id: string; zone_id: string; cards: number; ready: number };
}

export type Store = Database<Tables>;

/** The key that people say aloud. */
export function keyOf(card: Pick<Card, 'number'>): string {
  return `CARD-${card.number}`;
}

/** Whether a card still holds up those that wait for it. */
export function isOpen(card: Pick<Card, 'archived' | 'category'>): boolean {
  return !card.archived && card.category !== 'done';
}

/** A card's labels, as they were typed. */
export function labelsOf(card: Pick<Card, 'labels'>): string[] {
  return JSON.parse(card.labels) as string[];
}

/** A card's acceptance criteria. */
export function criteriaOf(card: Pick<Card, 'criteria'>): Criterion[] {
  return JSON.parse(card.criteria) as Criterion[];
}
