// Runs a teardown in this process, on an in-memory API that takes writes. No controller acts unless a test does.
import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { Journal } from '../../../dist/teardown/journal.js';
import { ApiError } from '../../../dist/kubernetes/client/call.js';
import { LiveReader } from '../../../dist/kubernetes/client/reader.js';
import { after } from '../../../dist/deadline.js';
import { renderStep } from '../../../dist/output/message.js';
import { carryOut } from '../../../dist/teardown/carry-out.js';
import { checkReconcilers, checkRefusals, reconcilersIn } from '../../../dist/teardown/checks.js';
import { planOf, readLosses, readSnapshot } from '../../../dist/teardown/read.js';
import { describeAgreement, describeScope, questionFor } from '../../../dist/teardown/summary.js';
import { fakeApi } from './fake-cluster.js';
import { select } from './select.js';

function merge(target, patch) {
  for (const [key, value] of Object.entries(patch)) {
    if (value === null) delete target[key];
    else if (typeof value === 'object' && !Array.isArray(value))
      target[key] = merge(target[key] ?? {}, value);
    else if (value !== undefined) target[key] = value;
  }
  return target;
}

export class FakeCluster {
  objects = [];
  /** As "verb name". */
  writes = [];
  /** Called ahead of each write, with that text. */
  beforeWrite = () => {};
  notes = [];
  /** Every watch fails. */
  brokenWatch = false;
  #version = 0;

  constructor(objects, failing) {
    this.failing = failing;
    objects.forEach((object) => this.add(object));
  }

  add(object) {
    this.objects.push(
      merge(structuredClone(object), {
        metadata: { uid: randomUUID(), resourceVersion: `${++this.#version}` },
      }),
    );
  }

  find(name) {
    return this.objects.find(({ metadata, gone }) => metadata.name === name && !gone);
  }

  change(name, patch) {
    return this.#apply(this.find(name), patch);
  }

  #apply(object, patch) {
    return merge(merge(object, patch), { metadata: { resourceVersion: `${++this.#version}` } });
  }

  async send(call) {
    const { verb, resource, namespace, name, body } = call;
    if (!body) return structuredClone(await fakeApi(this.objects, this.failing).send(call));
    this.beforeWrite(`${verb} ${name}`);
    const [object] = select(this.objects, { plural: resource.plural, namespace, names: [name] });
    if (!object) throw ApiError.fromResponse(call, 404, 'not found');
    const given = body.preconditions ?? body.metadata;
    if (['uid', 'resourceVersion'].some((key) => given[key] && given[key] !== object.metadata[key]))
      throw ApiError.fromResponse(call, 409, 'conflict');
    this.writes.push(`${verb} ${name}`);
    return { body: structuredClone(this.#apply(object, verb === 'delete' ? { gone: true } : body)) };
  }

  async watch({ resource, namespace }, _deadline, signal, onEvent) {
    for (; ; await sleep(10, undefined, { signal })) {
      if (this.brokenWatch) throw new Error('the watch broke');
      const all = select(
        this.objects.map((object) => ({ ...object, gone: false, was: object })),
        { plural: resource.plural, namespace },
      );
      for (const { was } of all) onEvent({ type: was.gone ? 'DELETED' : 'MODIFIED', object: was });
    }
  }

  /** Up to the question. */
  async agree(scope, { ignoreOwners = false, ...options } = {}) {
    const live = new LiveReader(this);
    const snapshot = await readSnapshot(scope, live, after(60_000));
    const plan = planOf(snapshot, scope);
    checkRefusals(plan, snapshot, scope);
    const reconcilers = reconcilersIn(snapshot, scope);
    const stopped = ignoreOwners ? reconcilers : undefined;
    await checkReconcilers(reconcilers, live, after(60_000), stopped);
    return {
      scope,
      snapshot,
      plan,
      timeoutMs: 0,
      endMatches: false,
      stopped,
      ...options,
    };
  }

  /** What it shows before it starts, and what it asks. */
  async show(scope, target = {}) {
    const agreement = await this.agree(scope);
    const losses = await readLosses(agreement.snapshot, scope, new LiveReader(this), after(60_000));
    return {
      plan: describeAgreement(agreement, describeScope(scope, target), losses),
      question: questionFor(losses),
    };
  }

  /** Gives why it stopped, if it did, and what it would then print. */
  async carryOut(agreement, signal = new AbortController().signal) {
    const progress = {
      step() {},
      changed() {},
      matches: ({ length }) => (this.waitingFor = length),
      note: (text) => this.notes.push(text),
    };
    const journal = new Journal(progress);
    const stopped = await carryOut(agreement, { api: this, progress, journal, signal, target: {} }).catch(
      ({ message }) => message,
    );
    const undo = journal
      .undoSteps()
      .flatMap((step) => renderStep(step, '', {}))
      .join('\n');
    return { stopped, undo, matchesEnded: journal.matchesEnded };
  }

  async tearDown(scope, options) {
    return this.carryOut(await this.agree(scope, options));
  }
}
