import { definePanel } from 'orrery/panel';
import { BranchesPage } from './branches/list.tsx';
import { heldQueues, openRequests, runningSessions } from './sessions/overview.tsx';
import { SESSION_EVENTS } from './sessions/states.tsx';
import { SessionsPage } from './sessions/tree.tsx';
import { stuckTriggers } from './triggers.tsx';
import './swarm.css';

export default definePanel({
  pages: [
    { id: 'sessions', title: 'Sessions', icon: 'session', order: 20, needs: 'sessions_list', component: SessionsPage },
    {
      id: 'branches',
      title: 'Branches',
      icon: 'branch',
      order: 30,
      needs: 'branches_list',
      folder: true,
      component: BranchesPage,
    },
  ],
  overview: [
    { section: 'needs', order: 10, needs: 'permissions_list', on: SESSION_EVENTS, load: openRequests },
    { section: 'needs', order: 25, needs: 'triggers_list', on: ['triggers.*'], load: stuckTriggers },
    { section: 'needs', order: 30, needs: 'sessions_list', on: SESSION_EVENTS, load: heldQueues },
    { section: 'running', order: 10, needs: 'sessions_list', on: SESSION_EVENTS, load: runningSessions },
  ],
});
