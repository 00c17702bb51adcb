import { Schedules } from './automation/schedules.ts';
import { Triggers } from './automation/triggers.ts';
import { Cleaning } from './cleaning.ts';
import { Deletion } from './deletion.ts';
import { Environments } from './environments/environments.ts';
import { Merges } from './merging/merges.ts';
import { Overlaps } from './overlaps.ts';
import { Preparation } from './preparation.ts';
import { Privacy } from './privacy.ts';
import { Purge } from './purge.ts';
import { Repos } from './repos.ts';
import { BranchTools } from './tools/branches.ts';
import { EnvironmentTools } from './tools/environment.ts';
import { RepoTools } from './tools/repos.ts';
import { ScheduleTools } from './tools/schedules.ts';
import { TriggerTools } from './tools/triggers.ts';
import { WorkTools } from './tools/work.ts';

export { migrations } from './migrations.ts';
export { settings } from './settings.ts';
export const tools = [RepoTools, BranchTools, WorkTools, EnvironmentTools, ScheduleTools, TriggerTools];
export const services = [
  Repos,
  Preparation,
  Merges,
  Overlaps,
  Cleaning,
  Deletion,
  Environments,
  Schedules,
  Triggers,
  Privacy,
  Purge,
];
