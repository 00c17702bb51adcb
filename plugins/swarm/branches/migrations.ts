import type { Migration } from 'orrery/plugin';

export const migrations: Migration[] = [
  {
    name: 'branches-tables',
    sql: ({ key, project, serial }) => `
      create table branch_repos (
        project_id ${project} primary key,
        state text not null,
        error text,
        default_branch text,
        definition text not null,
        clean_enabled integer not null,
        revision integer not null
      );
      create table branches (
        id ${key} primary key,
        project_id ${project} not null,
        unique_id integer not null,
        name ${key} not null,
        path text not null,
        root text not null,
        base text not null,
        base_ref text not null,
        base_remote text,
        base_commit text,
        state text not null,
        error text,
        warnings text not null,
        notes text,
        issue_url text,
        pull_request_url text,
        board_id text,
        protected integer not null,
        archived integer not null,
        others text not null,
        created_by text not null,
        placer text,
        operation text,
        environment text,
        merged_into text,
        merged_tip text,
        merged_commit text,
        revision integer not null,
        created_at bigint not null
      );
      create index branches_by_name on branches (project_id, name);
      create index branches_by_number on branches (unique_id) where state <> 'deleted';
      create table branch_shares (
        branch_id ${key} not null references branches (id) on delete cascade,
        user_id ${key} not null,
        level text not null,
        primary key (branch_id, user_id)
      );
      create table branch_copies (
        branch_id ${key} not null references branches (id) on delete cascade,
        path text not null,
        hash text not null,
        primary key (branch_id, path)
      );
      create table branch_merges (
        seq ${serial},
        branch_id ${key} not null references branches (id) on delete cascade,
        queue text not null,
        target text not null,
        tip text not null,
        squash integer not null,
        message text,
        principal text not null,
        started integer not null default 0,
        candidate text,
        result text
      );
      create index branch_merges_by_branch on branch_merges (branch_id);
      create index branch_merges_waiting on branch_merges (queue, seq) where result is null;
      create table trigger_firings (
        id ${key} primary key,
        project_id ${project} not null,
        seq bigint not null,
        entity_type text not null,
        entity_id ${key} not null,
        zone text not null,
        action text not null,
        principal text not null,
        workspace text,
        depth integer not null,
        status text not null,
        reason text,
        session_id ${key},
        task_id text,
        run_id text,
        created_at bigint not null
      );
      create index trigger_firings_by_entity on trigger_firings (project_id, entity_id, created_at);
      create table schedules (
        id ${key} primary key,
        project_id ${project} not null,
        name ${key} not null,
        cron text not null,
        timezone text not null,
        action text not null,
        branch_id ${key},
        owner_id text not null,
        principal text not null,
        workspace text,
        next_at bigint,
        last_at bigint,
        last_outcome text,
        last_error text,
        last_run text,
        revision integer not null
      );
      create unique index schedules_by_name on schedules (project_id, name)`,
  },
  { name: 'branches-by-path', sql: () => 'create index branches_by_path on branches (project_id, path)' },
];
