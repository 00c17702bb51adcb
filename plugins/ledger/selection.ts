import { inBatches, inject } from 'orrery/plugin';
import { distinct } from './collections.ts';
import { Proofs } from './evidence/proofs.ts';
import { reported } from './evidence/results.ts';
import { Links } from './links.ts';
import { Paths } from './paths.ts';
import { keyOf, numberIn } from './requirement.ts';
import { type Filter, Requirements, type Selected, type Window } from './requirements.ts';
import { Targets } from './targets.ts';

export interface Criteria extends Filter {
  query?: string | undefined;
  cardId?: string | undefined;
  parent?: string | undefined;
  paths?: string[] | undefined;
}

/** Chooses requirements by what is stored about them. */
export class Selection {
  constructor(
    @inject(Requirements) private readonly requirements: Requirements,
    @inject(Links) private readonly links: Links,
    @inject(Targets) private readonly targets: Targets,
    @inject(Paths) private readonly paths: Paths,
    @inject(Proofs) private readonly proofs: Proofs,
  ) {}

  /** The numbers that meet every criterion: best first for a query, and otherwise in order. */
  async numbers({ query, cardId, parent, paths, ...filter }: Criteria): Promise<number[]> {
    const ranked = query?.trim() ? await this.requirements.search(query) : undefined;
    const linked = async (type: 'card' | 'refines', target: string): Promise<number[]> =>
      (await this.links.to([type], target)).map(({ number }) => number);
    const [first, ...others] = [
      ranked,
      cardId ? await linked('card', await this.targets.cardKey(cardId)) : undefined,
      parent ? await linked('refines', keyOf(await this.requirements.get(parent))) : undefined,
      paths && (await this.touching(paths)),
    ].filter((numbers) => numbers !== undefined);
    const passing = await this.requirements.numbers(filter, first);
    const sets = [passing, ...others].map((numbers) => new Set(numbers));
    return (ranked ?? passing).filter((number) => sets.every((set) => set.has(number)));
  }

  /** One page of {@link numbers}. */
  async page(criteria: Criteria, window: Window): Promise<Selected> {
    const { query, cardId, parent, paths, status, kind, priority } = criteria;
    if (!cardId && !parent && !paths) {
      if (!query?.trim()) return this.requirements.page(criteria, window);
      const wordsAlone = !numberIn(query) && !kind && priority === undefined && (!status || status === 'all');
      if (wordsAlone) return this.requirements.searchPage(query, status === 'all', window);
    }
    const numbers = await this.numbers(criteria);
    return { numbers: numbers.slice(window.offset, window.offset + window.limit), total: numbers.length };
  }

  /** Those that name one of these paths, are linked to one, or have a test in one. */
  private async touching(given: readonly string[]): Promise<number[]> {
    const paths = await Promise.all(given.map((path) => this.paths.spell(path)));
    const naming = await inBatches(paths, async (some) =>
      (await Promise.all(some.map((path) => this.requirements.touching(path)))).flat(),
    );
    return distinct([...naming, ...(await this.proofs.provedIn(paths.map(reported)))]);
  }
}
