// No rule denies a step that the guard printed. Each action is sent as the requests that it would make.
import assert from 'node:assert/strict';
import fc from 'fast-check';
import t from 'tap';
import { pluralOf } from '../sandbox/http.js';
import * as make from '../sandbox/objects.js';
import {
  activeAutoscaler,
  admit,
  ALL_ENFORCE,
  fleetWith,
  hookAccount,
  install,
  releasedBy,
  servers,
} from '../support/fake-cluster.js';
import { property } from '../support/properties.js';
import { creation, removal, write } from '../support/reviews.js';

const states = fc.array(fc.constantFrom('Ready', 'Ready', 'Allocated', 'Reserved', 'Error'), {
  maxLength: 25,
  size: 'max',
});
const games = fc.record({
  namespace: fc.constantFrom('n', 'games'),
  states,
  scaled: fc.boolean(),
  loose: fc.nat(2),
});
const cluster = fc
  .record({
    available: fc.boolean(),
    helm: fc.boolean(),
    all: fc.array(games, { minLength: 1, maxLength: 3 }),
  })
  .map(({ available, helm, all }) => [
    make.namespace('games'),
    ...install('n', { available, annotations: helm ? releasedBy('agones', 'n') : undefined }),
    ...all.flatMap(({ namespace, states, scaled, loose }, index) => [
      ...fleetWith(namespace, `f${index}`, states, {
        allocatedReplicas: states.filter((state) => state === 'Allocated').length,
      }),
      ...(scaled ? [activeAutoscaler(namespace, `f${index}`)] : []),
      ...(index === 0 ? servers(namespace, loose, 'Allocated') : []),
    ]),
  ]);

const JUDGED = ['Namespace', 'Fleet', 'GameServerSet', 'GameServer', 'CustomResourceDefinition'];

class World {
  constructor(objects) {
    this.objects = JSON.parse(JSON.stringify(objects));
  }

  select({ resource, namespace, names, labelSelector }) {
    const [label, value] = labelSelector?.split('=') ?? [];
    return this.objects.filter(
      ({ kind, metadata, gone }) =>
        !gone &&
        pluralOf(kind) === resource.plural &&
        (!namespace || metadata.namespace === namespace) &&
        (!names || names.includes(metadata.name)) &&
        (!label || metadata.labels?.[label] === value),
    );
  }

  judge(review) {
    return admit(review, this.objects, ALL_ENFORCE);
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

  async run({ type, target, targets, ...action }) {
    const objects = (targets ?? (target ? [target] : [])).flatMap((each) => this.select(each));
    if (type === 'delete' || type === 'stop-autoscalers') await this.delete(objects);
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
      if (type === 'patch' && action.patch.spec.fleetName)
        object.spec.fleetName = action.patch.spec.fleetName;
      if (type === 'scale' && object.kind === 'Fleet')
        await this.passes(write(namespace, name, object.spec.replicas, action.replicas, { scale: true }));
      if (type === 'wait' && object.kind === 'GameServer') object.gone = true;
      if (type === 'wait' && object.kind === 'Fleet') {
        object.status = {};
        const own = {
          resource: { plural: 'gameservers' },
          namespace,
          labelSelector: `agones.dev/fleet=${name}`,
        };
        for (const server of this.select(own)) server.gone = true;
      }
    }
  }
}

property(
  t,
  'with every rule enforcing',
  [cluster, fc.constantFrom(...JUDGED.slice(0, 4), 'hook', 'scale'), fc.nat()],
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
    assert.ok(message.split('\n').length <= 45, message);
    for (const action of denial.steps.flatMap(({ actions }) => actions)) await world.run(action);
  },
  250,
);
