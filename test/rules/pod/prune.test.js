// What Argo CD gets when it prunes an account that a match runs as.
import t from 'tap';
import * as make from '../../sandbox/objects.js';
import {
  admit,
  controller,
  DELETING,
  fleetWith,
  withMetadata,
  withPods,
} from '../../support/offline/fake-cluster.js';
import { worldIn } from '../../support/offline/worlds.js';
import { removal } from '../../support/reviews.js';

const ARGO = 'system:serviceaccount:argocd:argocd-application-controller';
const REMOTE = 'system:serviceaccount:kube-system:argocd-manager';
const TRACKING = {
  annotation: (name) => ({ annotations: { 'argocd.argoproj.io/tracking-id': `${name}:/Kind:n/x` } }),
  label: (name) => ({ labels: { 'app.kubernetes.io/instance': name } }),
};
const application = (more, namespace = 'argocd') => ({
  kind: 'Application',
  ...more,
  metadata: { name: 'game', namespace, ...more?.metadata },
});
const PRUNE_LAST = { spec: { syncPolicy: { syncOptions: ['PruneLast=true'] } } };
const [fleet, ...played] = withPods(fleetWith('n', 'arena', ['Allocated'], { allocatedReplicas: 1 }));
const [SYNC_AGAIN, BY_ITSELF] = [/shows Failed, so sync again/, /tries again by itself/];
const REVERT = /To go back, revert the commit.*other renamed games may be offline/;

for (const [method, trackedBy] of Object.entries(TRACKING)) {
  const own = withMetadata(fleet, trackedBy('game'));
  const world = worldIn('n');
  world.fleet = withMetadata(world.fleet, trackedBy('game'));
  const shared = { ...world, claim: make.claim('n', 'save', 'ReadWriteMany') };
  // Each row: the cluster, and what the refusal says. Without that, the prune passes.
  const ROWS = [
    ['its Fleet was pruned too', [...played, application()]],
    ['its Fleet is about to get another account', [own, ...played, application()]],
    ['there is no Application', [own, ...played]],
    [
      'the Application may not be read',
      [...played, application(PRUNE_LAST)],
      undefined,
      { failing: { applications: 403 } },
    ],
    [
      'the Application is slow to read',
      [...played, application(PRUNE_LAST)],
      undefined,
      { failing: { applications: 504 } },
    ],
    ['the cluster is remote', [...played, application(PRUNE_LAST)], undefined, { user: REMOTE }],
    [
      'this sync was started without PruneLast',
      [...played, application({ ...PRUNE_LAST, operation: { sync: {} } })],
    ],
    ['its game saves to a shared claim', [...Object.values(shared), application()]],
    ['the Application prunes last', [...played, application(PRUNE_LAST)], SYNC_AGAIN],
    [
      'this sync prunes last',
      [...played, application({ operation: { sync: PRUNE_LAST.spec.syncPolicy } })],
      SYNC_AGAIN,
    ],
    [
      'it lies outside the namespace of Argo CD',
      [...played, application(PRUNE_LAST, 'team')],
      SYNC_AGAIN,
      { name: 'team_game' },
    ],
    ['the Application is being deleted', [...played, application({ metadata: DELETING })], BY_ITSELF],
    ['a Fleet of another Application uses it', [withMetadata(fleet, trackedBy('other')), ...played], REVERT],
    [
      'a Fleet of no Application uses it',
      [own, ...played, make.fleet('n', 'other', 1)],
      REVERT,
      { user: REMOTE },
    ],
    ['such a Fleet is being deleted', [withMetadata(fleet, DELETING), ...played]],
    ['a world uses it', [...Object.values(world), application()], REVERT],
  ];
  for (const [title, objects, refusal, { user = ARGO, name = 'game', ...options } = {}] of ROWS)
    t.test(`tracked by ${method}, ${title}`, async (t) => {
      for (const object of make.sdkAccess('n')) {
        const review = removal(withMetadata(object, trackedBy(name)), { userInfo: { username: user } });
        const answer = await admit(review, [...objects, make.namespace('n'), ...controller('m')], options);
        if (refusal) {
          t.match(answer, { code: 'cuts-off-match', status: { code: 403 }, event: { advice: refusal } });
          t.match(answer.message.split('\n')[1], refusal);
        } else {
          t.match(answer, {
            allowed: true,
            code: 'pruned',
            warnings: [/cuts 1 match off/, /PruneLast=true/],
          });
          t.match(answer, { reason: /cuts 1 match off/, notice: { advice: /PruneLast=true/ } });
        }
      }
    });
}

const cluster = [make.namespace('n'), ...controller('m'), ...played];
const tracked = withMetadata(make.sdkAccess('n')[0], TRACKING.annotation('game'));
const by = (username, object = tracked) => removal(object, { userInfo: { username } });

t.test('only Argo CD, and only for what it tracks', async (t) => {
  t.has(await admit(by('admin'), cluster), { decision: 'deny' });
  t.has(await admit(by(ARGO, make.sdkAccess('n')[0]), cluster), { decision: 'deny' });
});

t.test("an account's own PruneLast counts, also on a remote cluster", async (t) => {
  const annotations = {
    ...tracked.metadata.annotations,
    'argocd.argoproj.io/sync-options': 'PruneLast=true',
  };
  t.match(await admit(by(REMOTE, withMetadata(tracked, { annotations })), cluster), { message: SYNC_AGAIN });
});

t.test('a slow guard does not put the prune off', async (t) => {
  const options = { cached: [fleet], failing: { gameservers: 504 } };
  t.has(await admit(by(ARGO), cluster, options), { allowed: true, decision: 'unchecked' });
  t.has(await admit(by('admin'), cluster, options), { status: { code: 429 } });
});
