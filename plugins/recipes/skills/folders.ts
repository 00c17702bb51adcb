import { type Dirent, existsSync, lstatSync, readdirSync, realpathSync, type Stats, statSync } from 'node:fs';
import { sep } from 'node:path';
import {
  allows,
  batches,
  currentCall,
  Files,
  giveWay,
  hasSettled,
  Host,
  inject,
  isInside,
  messageOf,
  relativePath,
} from 'orrery/plugin';
import { readSmall, revisionOf } from '../disk.ts';
import type { Source } from '../library.ts';
import { parseSkill, type SkillText } from './front-matter.ts';

export const SKILL_FILE = 'SKILL.md';
const SKILL_BYTES = 2 ** 20;
/** A collection that was cloned into a skills folder has its skills this many levels down, at most. */
const LEVELS = 5;
const MOST_FOLDERS = 20_000;
const AT_ONCE = 32;
const REMEMBERED_CHARS = 32 * 2 ** 20;

export interface Skill extends SkillText {
  name: string;
  source: Source;
  /** The real paths of its folder and of its `SKILL.md`. */
  folder: string;
  file: string;
  revision: number;
}

/** Why a folder gives no skill. */
export interface Absence {
  name: string;
  path: string;
  kind: 'broken' | 'shadowed';
  message: string;
}

export type Found = Skill | Absence;

/** A folder that holds skills. */
export interface Place {
  source: Source;
  path: string;
}

/** What may be a folder. Unless it is a `link`, its path is real and the caller may go there. */
interface Candidate {
  name: string;
  path: string;
  link: boolean;
}

export const isSkill = (found: Found): found is Skill => !('kind' in found);

const broken = (name: string, path: string, message: string): Absence => ({ name, path, kind: 'broken', message });

function entriesOf(folder: string): Dirent[] {
  try {
    return readdirSync(folder, { withFileTypes: true });
  } catch {
    return [];
  }
}

const isSame = (a: Stats, b: Stats): boolean =>
  a.ctimeMs === b.ctimeMs && a.mtimeMs === b.mtimeMs && a.size === b.size && a.ino === b.ino;

/**
 * Finds the skills in a folder, within the caller's rights. One that has not changed costs a single `lstat`, which
 * is far quicker on this thread than through the thread pool.
 */
export class SkillFolders {
  private readonly remembered = new Map<string, { stats: Stats; skill: Skill }>();
  private rememberedChars = 0;

  constructor(
    @inject(Host) private readonly host: Host,
    @inject(Files) private readonly files: Files,
  ) {}

  /** What lies in a place, nearest its top first. With `only`, it looks at the folder of that name at the top alone. */
  async walk({ source, path }: Place, only?: string): Promise<Found[]> {
    if (!existsSync(path)) return [];
    const found: Found[] = [];
    const entered = new Set<string>();
    const visit = async (candidate: Candidate, level: number): Promise<Found | Candidate[]> => {
      try {
        const folder = candidate.link ? await this.follow(source, candidate.path) : candidate.path;
        if (candidate.link && !statSync(folder).isDirectory()) return [];
        const skill = level > 0 && (await this.load(source, candidate.name, folder));
        if (skill) return skill;
        if (level === (only ? 1 : LEVELS) || entered.has(folder) || candidate.name === 'node_modules') return [];
        entered.add(folder);
        return this.candidatesIn(folder, only);
      } catch (error) {
        return broken(candidate.name, candidate.path, messageOf(error));
      }
    };
    let [candidates, room] = [[{ name: '', path, link: true }], MOST_FOLDERS + 1];
    for (let level = 0; candidates.length > 0 && room >= 0; level++) {
      const results: (Found | Candidate[])[] = [];
      for (const batch of batches(candidates.slice(0, room), AT_ONCE)) {
        results.push(...(await Promise.all(batch.map((candidate) => visit(candidate, level)))));
        await giveWay();
      }
      room -= candidates.length;
      found.push(...results.filter((result): result is Found => !Array.isArray(result)));
      candidates = results.filter((result) => Array.isArray(result)).flat();
    }
    if (room < 0)
      found.push(broken('', path, `Only its first ${MOST_FOLDERS} entries were searched. Move out what is no skill.`));
    return source === 'project' ? this.withhold(found) : found;
  }

  private candidatesIn(folder: string, only: string | undefined): Candidate[] {
    return entriesOf(folder)
      .filter((entry) => (only ?? entry.name) === entry.name && !entry.isFile() && !entry.name.startsWith('.'))
      .sort((a, b) => (a.name < b.name ? -1 : 1))
      .map((entry) => {
        const path = folder + sep + entry.name;
        return { name: entry.name, path, link: !entry.isDirectory() || path === this.host.home };
      });
  }

  /** Where a link leads. Only the machine's owner follows one out of a working tree, and only where it may go `outside`. */
  private async follow(source: Source, path: string, outside = true): Promise<string> {
    if (!existsSync(path)) throw new Error('It is a link to nothing. Mend it, or delete it.');
    return source === 'project' ? currentCall().resolvePath(path, { outside }) : realpathSync.native(path);
  }

  private async load(source: Source, name: string, folder: string): Promise<Skill | undefined> {
    let file = folder + sep + SKILL_FILE;
    let stats = lstatSync(file, { throwIfNoEntry: false });
    if (!stats) return undefined;
    if (stats.isSymbolicLink()) {
      file = await this.follow(source, file, existsSync(file) && isInside(folder, realpathSync.native(file)));
      stats = statSync(file);
    }
    const key = `${source}\0${name}\0${folder}`;
    const known = this.remembered.get(key);
    if (known?.skill.file === file && isSame(known.stats, stats)) return known.skill;

    const settled = hasSettled(stats);
    const text = await readSmall(file, SKILL_BYTES);
    const skill = { ...(await parseSkill(name, text)), name, source, folder, file, revision: revisionOf(text) };
    if (!settled) return skill;
    if ((this.rememberedChars += key.length + text.length) > REMEMBERED_CHARS) {
      this.remembered.clear();
      this.rememberedChars = 0;
    }
    this.remembered.set(key, { stats, skill });
    return skill;
  }

  /** Takes out the skills whose files the caller may not read. */
  private async withhold(found: Found[]): Promise<Found[]> {
    const { caller, workspace } = currentCall();
    if (!workspace || allows(caller.access, 'run')) return found;
    const inside = found.filter(isSkill).filter(({ file }) => isInside(workspace, file));
    const verdicts = await this.files.withheld(
      workspace,
      inside.map(({ file }) => relativePath(workspace, file)),
    );
    const withheld = new Set<Found>(inside.filter((_, at) => verdicts[at]));
    const reason = 'Git ignores it, so reading it needs run access.';
    return found.map((one) => (isSkill(one) && withheld.has(one) ? broken(one.name, one.folder, reason) : one));
  }
}
