import { currentCall } from 'orrery/plugin';
import { type Scope, SCOPES } from './note.ts';

const PRIVATE = 'user:';

/** Where the caller's notes of this scope are kept. */
export function spaceOf(scope: Scope): string {
  const { caller, project } = currentCall();
  return scope === 'user' ? PRIVATE + caller.userId : project.id;
}

/** The spaces that the caller can read: the project's, then their own. */
export function visibleSpaces(): string[] {
  return SCOPES.map(spaceOf);
}

/** The project that a space belongs to. A user's belongs to none. */
export function projectOf(space: string): string | null {
  return space.startsWith(PRIVATE) ? null : space;
}

/** The scope of a note. */
export function scopeOf({ space }: { space: string }): Scope {
  return space.startsWith(PRIVATE) ? 'user' : 'project';
}
