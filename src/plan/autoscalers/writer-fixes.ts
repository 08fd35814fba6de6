// How each kind of writer stops setting a Fleet's `replicas`.
import type { Autoscaler } from '../../agones/autoscalers.js';
import { fleets, type Fleet } from '../../agones/fleets.js';
import type { Writer } from '../../agones/replica-writers.js';
import type { Deployer } from '../../kubernetes/deploy-tools/ownership.js';
import { KEEP_REPLICAS } from '../../names.js';
import { helm, inNamespace, kubectl, pipe } from '../../output/command.js';
import { say, type Step } from '../../output/message.js';
import { clip } from '../../output/text.js';
import { annotate } from '../kubectl/commands.js';
import { one } from '../kubectl/target.js';
import { changePolicy } from './change-count.js';

const KEEP_CAVEATS = new Map([
  // The API server reports a server-side apply's conflicts before it calls any webhook.
  ['server-side-apply', 'With Helm 4 or kubectl, deploy and roll back with --force-conflicts from then on.'],
  ['replace', 'Put that annotation in the file too, or the next replace removes it.'],
]);

export function keepStep(fleet: { name: string; namespace?: string } & Deployer, writer = ''): Step {
  const annotation = `the annotation \`${KEEP_REPLICAS}: "true"\``;
  const commands = [annotate(one(fleets, fleet), { [KEEP_REPLICAS]: 'true' })];
  const after = [KEEP_CAVEATS.get(writer) ?? []].flat();
  if (fleet.owner) {
    const text = [
      `In Git, give the Fleet ${annotation}. The guard then keeps the autoscaler's count.`,
      'To let the next sync through before that change is merged:',
    ];
    return { text, commands, after };
  }
  if (fleet.release || writer === 'helm-3') {
    const text = [
      `In your chart, give the Fleet ${annotation}, and upgrade again. The guard then keeps the count.`,
      'Only for a `helm rollback`, which cannot use a changed chart, set it on the live Fleet instead:',
    ];
    return { text, commands, after };
  }
  const text = [
    "Have the guard keep the autoscaler's count, and deploy again. The rest of the write then lands:",
  ];
  return { text, commands, after };
}

/** Must come after `keepStep`. Otherwise a tool that has applied `replicas` would write 0 when it leaves it out. */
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

/** Takes `replicas` out of the last-applied annotation, so that kubectl does not write 0. It needs no guard. */
export function forgetLastApplied(fleet: Fleet): Step {
  // `set-last-applied` with the new manifest would make the next apply leave in every other field that it removes.
  const where = inNamespace(fleet.namespace);
  const forget = pipe(
    kubectl('apply', 'view-last-applied', 'fleets', fleet.name, ...where, '-o', 'json'),
    kubectl('patch', '--local', '-f', '-', '--type=merge', '-p', '{"spec":{"replicas":null}}', '-o', 'json'),
    kubectl('apply', 'set-last-applied', ...where, '-f', '-'),
  );
  const text = ['Make kubectl forget that it applied `replicas`, or leaving that out would write 0:'];
  return { text, commands: [forget] };
}
