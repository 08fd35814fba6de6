// How each kind of writer stops setting a Fleet's `replicas`.
import type { Autoscaler } from '../../agones/autoscalers.js';
import { fleets, type Fleet } from '../../agones/fleets.js';
import { replicaOwners, type Writer } from '../../agones/replica-writers.js';
import type { ManagedFields } from '../../kubernetes/client/metadata.js';
import { KEEP_REPLICAS } from '../../names.js';
import { helm, inNamespace, kubectl, pipe } from '../../output/command.js';
import { say, type Step } from '../../output/message.js';
import { clip } from '../../output/text.js';
import { annotate, patchPaths } from '../kubectl/commands.js';
import { one } from '../kubectl/target.js';
import { changePolicy } from './change-count.js';

const KEEP_CAVEATS = new Map([
  // A server-side apply meets its conflicts before any webhook.
  ['server-side-apply', 'With Helm 4 or kubectl, deploy and roll back with --force-conflicts from then on.'],
  ['replace', 'Put that annotation in the file too, or the next replace removes it.'],
]);

export const keepStep = (fleet: { name: string; namespace?: string }, writer = ''): Step => ({
  text: ["Have the guard keep the autoscaler's count, and deploy again. The rest of the write then lands:"],
  commands: [annotate(one(fleets, fleet), { [KEEP_REPLICAS]: 'true' })],
  after: [KEEP_CAVEATS.get(writer) ?? []].flat(),
});

/** An applier that owns the count writes 0 by leaving it out, unless the count is kept or it has `letGo`. */
export function writerFix({ kind, name }: Writer, { release }: Fleet, autoscaler: Autoscaler): Step {
  switch (kind) {
    case 'by-hand':
      return changePolicy(autoscaler);
    case 'replace':
      return say(
        'Put the live count in the file this once, since replacing a Fleet with no count sets it to 0.',
        'From then on, leave `replicas` out and use `kubectl apply -f`. The first apply removes no field.',
      );
    case 'client-side-apply':
      return say("Remove `replicas` from the Fleet's manifest, and apply it again.");
    case 'server-side-apply':
      return say(`Leave \`replicas\` out of what "${clip(name, 128)}" applies, and apply it again.`);
    case 'helm-3':
      return {
        text: [
          'Put `replicas` back to its value in the last deployed release, and upgrade again, without --force.',
        ],
        commands: release ? [helm('history', release.name, ...inNamespace(release.namespace))] : [],
        after: ['Never change or remove it after that: Helm 3 writes whatever differs between releases.'],
      };
    case 'argo-cd':
      return say(
        'In the Argo CD Application, add `ignoreDifferences` for group agones.dev, kind Fleet, /spec/replicas,',
        'and the sync option `RespectIgnoreDifferences=true`. With a server-side diff, only keeping the count works.',
      );
    case 'operator':
      return say(
        `Stop "${clip(name, 128)}" from setting \`replicas\`: leave it out of what it applies or patches.`,
        'If it replaces the whole Fleet, it must keep the live count, since no count means 0.',
      );
  }
}

/** Makes Kubernetes forget that this writer applied the count. It needs no guard. */
export function letGo(
  { kind, name }: Writer,
  fleet: Fleet & { managedFields: ManagedFields[]; lastApplied?: number },
): Step[] {
  const text = ['Make Kubernetes forget that it applied `replicas`, or leaving that out would write 0:'];
  if (kind === 'client-side-apply' && fleet.lastApplied !== undefined) {
    // Not `set-last-applied` on the new manifest: the next apply would then skip all that it removes.
    const where = inNamespace(fleet.namespace);
    const forget = pipe(
      kubectl('apply', 'view-last-applied', 'fleets', fleet.name, ...where, '-o', 'json'),
      kubectl(
        'patch',
        '--local',
        '-f',
        '-',
        '--type=merge',
        '-p',
        '{"spec":{"replicas":null}}',
        '-o',
        'json',
      ),
      kubectl('apply', 'set-last-applied', ...where, '-f', '-'),
    );
    return [{ text, commands: [forget] }];
  }
  const [owner, another] = replicaOwners(fleet.managedFields);
  if (kind !== 'server-side-apply' || owner?.manager !== name || another) return [];
  // With the test, a late paste cannot change another manager's entry.
  const entry = `/metadata/managedFields/${fleet.managedFields.indexOf(owner)}`;
  const forget = patchPaths(one(fleets, fleet), [
    { op: 'test', path: `${entry}/manager`, value: name },
    { op: 'remove', path: `${entry}/fieldsV1/f:spec/f:replicas` },
  ]);
  return [{ text, commands: [forget] }];
}
