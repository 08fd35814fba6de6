// How each kind of writer stops setting a Fleet's `replicas`.
import type { Autoscaler } from '../../agones/autoscalers.js';
import { fleets, type Fleet } from '../../agones/fleets.js';
import { qualified } from '../../kubernetes/client/call.js';
import { HANDOVER_MANAGER, KEEP_REPLICAS } from '../../names.js';
import { helm, inNamespace, kubectl, pipe } from '../../output/command.js';
import { say, type Step } from '../../output/message.js';
import { clip, counted } from '../../output/text.js';
import { annotate } from '../kubectl/commands.js';
import { one } from '../kubectl/target.js';
import { changePolicy } from './change-count.js';
import { isHelm, type Writer } from '../../agones/replica-writers.js';

export const keepStep = (fleet: { name: string; namespace?: string }, writer?: string): Step => ({
  text: [
    // A server-side apply meets its conflicts before any webhook.
    writer === 'server-side-apply'
      ? "Have the guard keep the autoscaler's count. From then on, deploy with --force-conflicts (Helm 4, kubectl):"
      : "Have the guard keep the autoscaler's count, and deploy again as you are. The rest of the write then lands:",
  ],
  commands: [annotate(one(fleets, fleet), { [KEEP_REPLICAS]: 'true' })],
});

export function writerFix(writer: Writer, fleet: Fleet, autoscaler: Autoscaler): Step[] {
  const name = clip(writer.name, 128);
  switch (writer.kind) {
    case 'by-hand':
      return [changePolicy(autoscaler)];
    case 'replace':
      return [
        say(
          'Replacing a Fleet always sets the count, and no count means 0. Put the live count in the file, and retry.',
          'From then on, leave `replicas` out and use `kubectl apply -f`. The first apply removes no field.',
        ),
      ];
    case 'client-side-apply':
      return [
        ...forgetAppliedCount(fleet),
        say("Remove `replicas` from the Fleet's manifest, and apply it again."),
      ];
    case 'server-side-apply':
      return [
        ...handOver(writer, fleet),
        say(`Leave \`replicas\` out of what "${name}" applies, and apply it again.`),
      ];
    case 'helm-3':
      return keepHelmValue(fleet);
    case 'argo-cd':
      return [
        say(
          'In the Argo CD Application, add `ignoreDifferences` for group agones.dev, kind Fleet,',
          'with the JSON pointer /spec/replicas.',
        ),
        say(
          'Also add the sync option `RespectIgnoreDifferences=true`, or every sync still writes it.',
          'A server-side diff still sends the count, so with that, only keeping the count works.',
        ),
      ];
    case 'operator':
      return [
        say(
          `Stop "${name}" from setting \`replicas\`: leave it out of what it applies or patches.`,
          'If it replaces the whole Fleet, it must keep the live count, since no count means 0.',
        ),
      ];
  }
}

/** Not `set-last-applied` on the new manifest: the next apply would then skip all that it removes. */
function forgetAppliedCount({ name, namespace, hasLastApplied }: Fleet): Step[] {
  if (!hasLastApplied) return [];
  const where = inNamespace(namespace);
  const patch = JSON.stringify({ spec: { replicas: null } });
  return [
    {
      text: ['Make kubectl forget that it applied `replicas`, or leaving that out would write 0:'],
      commands: [
        pipe(
          kubectl('apply', 'view-last-applied', qualified(fleets.resource), name, ...where, '-o', 'json'),
          kubectl('patch', '--local', '-f', '-', '--type=merge', '-p', patch, '-o', 'json'),
          kubectl('apply', 'set-last-applied', ...where, '-f', '-'),
        ),
      ],
    },
  ];
}

function handOver(writer: Writer, { name, namespace }: Fleet): Step[] {
  if (!writer.onlyOwner) return [];
  const head = JSON.stringify({
    apiVersion: 'agones.dev/v1',
    kind: 'Fleet',
    metadata: { name, namespace },
  }).slice(0, -1);
  const template = `${head},"spec":{"replicas":{{or .spec.replicas 0}} }}`;
  return [
    {
      text: [
        'This writer is the only owner of `replicas`, so just leaving it out would write 0.',
        'First apply the live count under another field manager:',
      ],
      commands: [
        pipe(
          kubectl(
            'get',
            qualified(fleets.resource),
            name,
            ...inNamespace(namespace),
            `-o=go-template=${template}`,
          ),
          kubectl('apply', '--server-side', `--field-manager=${HANDOVER_MANAGER}`, '-f', '-'),
        ),
      ],
    },
  ];
}

function keepHelmValue({ release }: Fleet): Step[] {
  return [
    {
      text: [
        'Put `replicas` back to its value in the last deployed release, and upgrade again, without --force.',
        ...(release ? ['This shows which revision that is:'] : []),
      ],
      commands: release ? [helm('history', release.name, ...inNamespace(release.namespace))] : [],
    },
    say(
      'Never change it again: Helm 3 patches only what differs between releases.',
      'Removing it writes 0, and `lookup` breaks `helm rollback`.',
    ),
  ];
}

/** A rollback's request looks just like an upgrade's. */
export function afterRollback({ kind, name }: Writer, count: number): Step[] {
  if (!isHelm(name)) return [];
  return [
    say(
      'If this was a rollback, also that of --atomic, the count is in a stored revision, which cannot be edited.',
      ...(kind === 'helm-3'
        ? [
            'Keep the count, or set the override below. Helm 3 takes the denied rollback for done, so first roll',
            'back to the revision just before it in `helm history`, and then to the one that you want.',
          ]
        : ['Keep the count, or set the override below, and roll back again with --force-conflicts.']),
      `Under the override no match ends, but the Fleet has ${counted(count, 'replica')} until the autoscaler's next sync.`,
    ),
  ];
}
