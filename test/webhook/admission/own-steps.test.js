// No rule denies a step that the guard printed. Each command is sent as the requests that it would make.
import assert from 'node:assert/strict';
import fc from 'fast-check';
import t from 'tap';
import * as make from '../../sandbox/objects.js';
import {
  activeAutoscaler,
  admit,
  fleetWith,
  hookAccount,
  install,
  releasedBy,
  servers,
  withMetadata,
  withPods,
  ownConfiguration,
} from '../../support/offline/fake-cluster.js';
import { released, releasing } from '../../support/offline/draining.js';
import { property } from '../../support/properties.js';
import { creation, removal, write } from '../../support/reviews.js';
import { select } from '../../support/offline/select.js';

const states = fc.array(fc.constantFrom('Ready', 'Ready', 'Allocated', 'Reserved', 'Error'), {
  maxLength: 25,
  size: 'max',
});
const games = fc.record({
  namespace: fc.constantFrom('n', 'games'),
  states,
  scaled: fc.boolean(),
  loose: fc.nat(2),
  deleted: fc.boolean(),
});
/** With the marks of Agones's chart, by which an uninstall finds them. */
function sdkAccess(namespace, helm) {
  const { labels } = install('n').find(({ kind }) => kind === 'Deployment').metadata;
  const annotations = helm ? releasedBy('agones', 'n') : undefined;
  return make.sdkAccess(namespace, labels).map((object) => withMetadata(object, { annotations }));
}
const cluster = fc
  .record({
    available: fc.boolean(),
    helm: fc.boolean(),
    drains: fc.boolean(),
    all: fc.array(games, { minLength: 1, maxLength: 3 }),
  })
  .map(({ available, helm, drains, all }) => [
    make.namespace('games'),
    ...install('n', { available, annotations: helm ? releasedBy('agones', 'n') : undefined }),
    ...(drains ? releasing() : [ownConfiguration()]),
    ...['n', 'games'].flatMap((namespace) => sdkAccess(namespace, helm)),
    ...all.flatMap(({ namespace, states, scaled, loose, deleted }, index) =>
      withPods([
        ...fleetWith(namespace, `f${index}`, states, {
          allocatedReplicas: states.filter((state) => state === 'Allocated').length,
        }),
        ...(scaled ? [activeAutoscaler(namespace, `f${index}`)] : []),
        ...(deleted ? released(namespace, `old${index}`, 1) : []),
        ...(index === 0 ? servers(namespace, loose, 'Allocated') : []),
      ]),
    ),
  ]);

const JUDGED = [
  'Namespace',
  'Fleet',
  'GameServerSet',
  'GameServer',
  'Pod',
  'ServiceAccount',
  'RoleBinding',
  'CustomResourceDefinition',
];

class World {
  requests = 0;

  constructor(objects) {
    this.objects = JSON.parse(JSON.stringify(objects));
  }

  /** The objects that one kubectl names. */
  select([, , type, ...words]) {
    const flag = (name) => words.find((word) => word.startsWith(`${name}=`))?.slice(name.length + 1);
    const names = words.slice(
      0,
      words.findIndex((word) => /^-|=/.test(word)),
    );
    const plurals =
      type === 'customresourcedefinition'
        ? ['customresourcedefinitions']
        : type.split(',').map((each) => each.split('.')[0].replace(/s?$/, 's'));
    return plurals.flatMap((plural) =>
      select(this.objects, {
        plural,
        namespace: words.includes('--namespace') && words[words.indexOf('--namespace') + 1],
        names: names.length > 0 && names,
        labelSelector: flag('--selector'),
      }),
    );
  }

  judge(review) {
    return admit(review, this.objects);
  }

  async passes(review) {
    const { allowed, message, decision } = await this.judge(review);
    assert.ok(
      allowed && decision !== 'unchecked',
      `${review.request.resource.resource}/${review.request.name}: ${message}`,
    );
  }

  async delete(objects) {
    for (const object of objects) {
      if (JUDGED.includes(object.kind)) await this.passes(removal(object));
      object.gone = true;
    }
  }

  async run([words]) {
    const [program, type] = words;
    // test/e2e/teardown holds `teardown` to the same.
    if (program === 'agones-guard') return void this.requests++;
    const objects = this.select(words);
    const pairs = words.filter((word) => word.startsWith('agones-guard/')).map((word) => word.split('='));
    const action = {
      annotations: Object.fromEntries(pairs),
      patch: words.includes('-p') ? JSON.parse(words[words.indexOf('-p') + 1]) : {},
      replicas: Number(words.find((word) => word.startsWith('--replicas='))?.split('=')[1]),
    };
    this.requests += objects.length;
    if (type === 'delete') await this.delete(objects);
    if (type === 'uninstall')
      await this.delete(
        this.objects.filter(
          ({ metadata, gone }) => !gone && metadata.annotations?.['meta.helm.sh/release-name'],
        ),
      );
    for (const object of objects) {
      const { name, namespace } = object.metadata;
      if (type === 'annotate')
        object.metadata.annotations = { ...object.metadata.annotations, ...action.annotations };
      if (type === 'patch' && action.patch.spec?.fleetName)
        object.spec.fleetName = action.patch.spec.fleetName;
      if (type === 'scale' && object.kind === 'Fleet')
        await this.passes(write(namespace, name, object.spec.replicas, action.replicas, { scale: true }));
      if (words.includes('--for=delete')) object.gone = true;
      if (type === 'wait' && object.kind === 'GameServerSet') object.status = {};
      if (type === 'wait' && object.kind === 'Fleet') {
        object.status = {};
        const own = {
          plural: 'gameservers',
          namespace,
          labelSelector: `agones.dev/fleet=${name}`,
        };
        for (const server of select(this.objects, own)) server.gone = true;
      }
    }
  }
}

property(
  t,
  'with every rule enforcing',
  [cluster, fc.constantFrom(...JUDGED.slice(0, -1), 'hook', 'scale'), fc.nat()],
  async (objects, mistake, pick) => {
    const world = new World(objects);
    const among = (kind) => world.objects.filter((object) => object.kind === kind);
    const candidates = among(mistake === 'scale' ? 'Fleet' : mistake === 'hook' ? 'Namespace' : mistake);
    const object = candidates[pick % candidates.length];
    fc.pre(object !== undefined);
    const { name, namespace } = object.metadata;
    const review =
      { hook: creation(hookAccount('n')), scale: write(namespace, name, 5, 0, { scale: true }) }[mistake] ??
      removal(object);
    const { allowed, denial, message } = await world.judge(review);
    fc.pre(!allowed);
    const commands = denial.steps.flatMap((step) => step.commands);
    fc.pre(commands.length > 0);
    for (const command of commands) await world.run(command);
    assert.ok(world.requests > 0, message);
  },
  250,
);
